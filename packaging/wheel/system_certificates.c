/* The wheel's libcurl knows one distribution's file of trusted certificates. */
#include <curl/curl.h>
#include <unistd.h>

#include "base/cleanup.h"

static const char *const bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch */
    "/etc/pki/tls/certs/ca-bundle.crt",   /* RHEL, Fedora, Amazon Linux */
    "/etc/ssl/ca-bundle.pem",             /* SUSE */
};

static CURL *trust_system(CURL *curl)
{
    for (size_t i = 0; curl && i < ARRAY_LENGTH(bundles); i++)
        if (access(bundles[i], R_OK) == 0) {
            curl_easy_setopt(curl, CURLOPT_CAINFO, bundles[i]);
            break;
        }
    return curl;
}

CURL *real_init(void) __asm__("__real_curl_easy_init");
CURL *wrap_init(void) __asm__("__wrap_curl_easy_init");

CURL *wrap_init(void)
{
    return trust_system(real_init());
}

void real_reset(CURL *curl) __asm__("__real_curl_easy_reset");
void wrap_reset(CURL *curl) __asm__("__wrap_curl_easy_reset");

void wrap_reset(CURL *curl)
{
    real_reset(curl);
    trust_system(curl);
}

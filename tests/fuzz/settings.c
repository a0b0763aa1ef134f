/* xlactd.conf. What is accepted is within its limits, and what is refused is named by its file. */
#include <string.h>

#include "daemon/config.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config = {.file = {"fuzz.conf"}};
    struct error error;
    if (config_apply(&config, (struct bytes){data, size}, &error) < 0) {
        REQUIRE(strncmp(error.text, config.file.text, strlen(config.file.text)) == 0);
        return 0;
    }
    REQUIRE(config.lines[SETTING_MAX_SIZE] ? config.limits.max_size_bytes >= STORE_MIN_BYTES
                                           : config.limits.max_size_bytes == 0);
    REQUIRE(config.limits.max_age_us >= 0 && config.idle_exit_us >= 0);
    REQUIRE(*config.db.text == (config.lines[SETTING_DB] ? '/' : '\0'));
    return 0;
}

/* Times, sizes and durations, as people type and say them. */
#include <time.h>

#include "tests/unit/unit.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/timestamp.h"
#include "base/units.h"

static int64_t time_of(const char *text)
{
    int64_t time_us = 0;
    struct error error = {""};
    timestamp_parse(text, &time_us, &error);
    assert_string_equal(error.text, "");
    return time_us;
}

TEST(every_spelling_of_a_moment_is_that_moment)
{
    static const char *const spellings[] = {
        "2027-01-02 14:00",     " 2027-1-2  14:00:00\r\n", "2027/01/02 2pm",
        "2027.01.02 2:00 PM",   "2 Jan 2027 14:00",        "2 january 2027 14:00",
        "Jan 2, 2027 14:00",    "02-JAN-2027 14:00",       "2027-01-02T13:00:00Z",
        "2027-01-02t13:00 utc", "2027-01-02T08:00-05:00",  "@1798894800"};
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++)
        assert_int_equal(time_of(spellings[i]), 1798894800 * US_PER_S);
    assert_int_equal(time_of("2027-01-02 14:00:00,25"), 1798894800 * US_PER_S + 250000);
}

TEST(summer_time_is_the_zones_own)
{
    assert_int_equal(time_of("2027-07-01 12:00"), time_of("2027-07-01T10:00Z"));
}

TEST(relative_times_count_from_now)
{
    int64_t before_us = realtime_us();
    int64_t times[] = {time_of("-2h"), time_of("1h 60min ago"), time_of("2 hours AGO")};
    for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
        assert_in_range(times[i] + 7200 * US_PER_S, before_us, realtime_us());
    assert_in_range(before_us - time_of("Yesterday"), 23 * (3600 * US_PER_S),
                    49 * (3600 * US_PER_S));
}

TEST(what_the_short_format_prints_reads_back)
{
    int64_t time_us = (realtime_us() / US_PER_S - 60) * US_PER_S;
    int64_t read_us = time_of(timestamp_local(&(struct timestamp){0}, time_us));
    assert_int_equal((read_us - time_us) % (3600 * US_PER_S), 0);
    assert_in_range(llabs(read_us - time_us), 0,
                    3600 * US_PER_S); /* one hour a year is said twice */
}

TEST(a_time_that_is_none_is_refused_by_name)
{
    static const char *const wrong[] = {
        "2027-02-29", "2027-13-01", "25:00", "01/02/2027", "-2", "12", "2027-01-02 14:00 x"};
    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
        int64_t time_us;
        struct error error;
        assert_int_equal(timestamp_parse(wrong[i], &time_us, &error), -EINVAL);
        assert_non_null(strstr(error.text, wrong[i]));
    }
}

TEST(sizes_and_durations_are_read_with_their_units)
{
    int64_t number;
    assert_true(parse_size("1.5 GiB", &number) == 0 && number == 3 << 29);
    assert_true(parse_size("512kb", &number) == 0 && number == 512 << 10);
    assert_true(parse_duration("2 weeks", &number) == 0 && number == 14 * (86400 * US_PER_S));
    assert_true(parse_duration("500ms", &number) == 0 && number == 500000);
    assert_int_equal(parse_size("-1G", &number), -EINVAL);
    assert_int_equal(parse_size("99999999999T", &number), -EINVAL);
    assert_int_equal(parse_duration("30", &number), -EINVAL);
}

TEST(numbers_are_said_as_people_say_them)
{
    assert_string_equal(say_duration(820).text, "820 us");
    assert_string_equal(say_duration(8200).text, "8.2 ms");
    assert_string_equal(say_duration(999999).text, "1.0 s");
    assert_string_equal(say_duration(200 * US_PER_S).text, "3 min 20 s");
    assert_string_equal(say_size(3 << 19).text, "1.5 MiB");
    assert_string_equal(say_count(-1234567).text, "-1,234,567");
    assert_string_equal(say_share(71, 100).text, "71%");
    assert_string_equal(say_share(1, 1000).text, "under 1%");
    assert_string_equal(say_share(999, 1000).text, "over 99%");
}

__attribute__((constructor)) static void live_in_central_europe(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    tzset();
}

RUN(cmocka_unit_test(every_spelling_of_a_moment_is_that_moment),
    cmocka_unit_test(summer_time_is_the_zones_own), cmocka_unit_test(relative_times_count_from_now),
    cmocka_unit_test(what_the_short_format_prints_reads_back),
    cmocka_unit_test(a_time_that_is_none_is_refused_by_name),
    cmocka_unit_test(sizes_and_durations_are_read_with_their_units),
    cmocka_unit_test(numbers_are_said_as_people_say_them))

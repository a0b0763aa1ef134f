#define NCURSES_WIDECHAR 1

#include "client/cli/top/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <unistr.h>
#include <wchar.h>

#include "base/clock.h"
#include "client/cli/common/terminal.h"
#include "client/cli/top/terminfo.h"

#define CONTROL(letter) ((letter)&0x1f)

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};

static const struct {
    attr_t attributes;
    short colour; /* 0 for the terminal's own */
} looks[N_TONES] = {
    [TONE_TITLE] = {A_REVERSE | A_BOLD},
    [TONE_HEADING] = {A_BOLD, COLOR_CYAN},
    [TONE_QUIET] = {A_DIM},
    [TONE_BUSY] = {A_BOLD, COLOR_YELLOW},
    [TONE_ALARM] = {A_BOLD, COLOR_RED},
};

static volatile sig_atomic_t stopped_by;

static struct {
    SCREEN *terminal;
    int keys_fd;
    bool colour, unicode;
    sigset_t original_mask, stops;
} screen;

static void on_stop(int number)
{
    stopped_by = number;
}

/*
 * They do not restart a call, so that they also end a wait for the daemon. Those of ncurses are let
 * in only by screen_wait(), where an interruption fails nothing.
 */
static void catch_signals(void)
{
    sigemptyset(&screen.stops);
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++) {
        struct sigaction before;
        sigaction(stop_signals[i], NULL, &before);
        if (before.sa_handler == SIG_IGN)
            continue;
        sigaction(stop_signals[i], &(struct sigaction){.sa_handler = on_stop}, NULL);
        sigaddset(&screen.stops, stop_signals[i]);
    }
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    sigaddset(&held, SIGTSTP);
    sigprocmask(SIG_BLOCK, &held, &screen.original_mask);
}

static void release_signals(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++)
        if (sigismember(&screen.stops, stop_signals[i]))
            signal(stop_signals[i], SIG_DFL);
    if (stopped_by)
        raise(stopped_by);
    sigprocmask(SIG_SETMASK, &screen.original_mask, NULL);
}

void screen_close(void)
{
    if (!screen.terminal)
        return;
    endwin();
    delscreen(TAKE(screen.terminal));
    release_signals();
}

bool screen_open(void)
{
    if (!terminfo_can_draw(STDOUT_FILENO))
        return false;
    setlocale(LC_CTYPE, "");
    catch_signals();
    /* A terminal is open both ways, so keys need not be taken from some script's input. */
    FILE *keys = isatty(STDIN_FILENO) ? stdin : stdout;
    screen.keys_fd = fileno(keys);
    screen.terminal = newterm(NULL, stdout, keys);
    if (!screen.terminal) {
        release_signals();
        return false;
    }
    atexit(screen_close); /* for want of memory */
    screen.unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    screen.colour =
        terminal_has_colour() && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int tone = 0; screen.colour && tone < N_TONES; tone++)
        if (looks[tone].colour)
            init_pair((short)tone, looks[tone].colour, -1);
    cbreak();
    noecho();
    nodelay(stdscr, true);
    typeahead(-1);
    curs_set(0);
    return true;
}

struct sheet_room screen_room(void)
{
    return (struct sheet_room){(size_t)COLS, (size_t)LINES, screen.unicode};
}

/* Returns the columns that it fills. What the terminal cannot show is a question mark. */
static int draw_text(int y, const char *text)
{
    int x = 0;
    move(y, 0);
    ucs4_t character;
    for (const uint8_t *in = (const uint8_t *)text; (in = u8_next(&character, in));) {
        wchar_t shown = wcwidth((wchar_t)character) < 0 ? L'?' : (wchar_t)character;
        if (x + wcwidth(shown) + (*in != '\0') > COLS) {
            addnwstr(screen.unicode ? L"…" : L">", 1);
            return x + 1;
        }
        addnwstr(&shown, 1);
        x += wcwidth(shown);
    }
    return x;
}

void screen_draw(const json_t *sheet)
{
    erase();
    for (int y = 0; y < LINES && (size_t)y < json_array_size(sheet); y++) {
        const json_t *line = json_array_get(sheet, (size_t)y);
        short tone = (short)table_number(line, "tone");
        attr_set(looks[tone].attributes, screen.colour && looks[tone].colour ? tone : 0, NULL);
        for (int x = draw_text(y, table_text(line, "text")); tone == TONE_TITLE && x < COLS; x++)
            addch(' ');
    }
    refresh();
}

/* False if it is to stop. The stops are blocked from the test until the wait, so that none falls
 * between the two. */
static bool sleep_until_input(int64_t duration_ns)
{
    sigset_t before;
    sigprocmask(SIG_BLOCK, &screen.stops, &before);
    struct pollfd terminal = {screen.keys_fd, POLLIN};
    struct timespec timeout = timespec_of(duration_ns);
    if (!stopped_by)
        ppoll(&terminal, 1, &timeout, &screen.original_mask);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return !stopped_by && !(terminal.revents & (POLLHUP | POLLERR | POLLNVAL));
}

enum screen_event screen_wait(int64_t deadline_ns)
{
    for (;;) {
        int64_t left_ns = deadline_ns - monotonic_ns();
        if (!sleep_until_input(MAX(left_ns, 0)))
            return SCREEN_QUIT;
        int key = getch();
        if (key == 'q' || key == 'Q')
            return SCREEN_QUIT;
        if (key == CONTROL('L'))
            clearok(curscr, true);
        if (key == KEY_RESIZE || key == CONTROL('L'))
            return SCREEN_CHANGED;
        if (key == ' ' || (key == ERR && left_ns <= 0))
            return SCREEN_DUE;
    }
}

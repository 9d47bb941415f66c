/* SPDX-License-Identifier: BSD-2-Clause */

/* Takes over the terminal for top, and draws its panes there. */

#include <sys/param.h>
#include <sys/ioctl.h>

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/top/screen.h"
#include "proto/text.h"

/* ECMA-48, and xterm's second screen, which other terminals ignore. */
#define TAKE_OVER "\033[?1049h\033[?25l\033[?7l"
#define HAND_BACK "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_REST "\033[J"
#define BOLD "\033[1m"
#define INVERSE "\033[7m"
#define PLAIN "\033[m"

#define PANES_MAX 4

static struct termios before;
static bool entered, has_keys;

void
screen_enter(void)
{
	struct termios keys;

	if (entered)
		return;
	entered = true;
	if ((has_keys = tcgetattr(STDIN_FILENO, &before) == 0)) {
		keys = before;
		keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		keys.c_cc[VMIN] = 1;
		keys.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	}
	fputs(TAKE_OVER, stdout);
}

void
screen_leave(void)
{
	if (!entered)
		return;
	entered = false;
	fputs(HAND_BACK, stdout);
	fflush(stdout);
	if (has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &before);
}

static struct winsize
screen_size(void)
{
	struct winsize size = { 0 };

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == -1 || size.ws_col == 0)
		size = (struct winsize){ .ws_row = 24, .ws_col = 80 };
	return (size);
}

int
screen_width(void)
{
	return (screen_size().ws_col);
}

static const char *
next_line(const char *text)
{
	text += strcspn(text, "\n");
	return (*text == '\n' ? text + 1 : text);
}

static int
count_lines(const char *text)
{
	int count = 0;

	for (; *text != '\0'; text = next_line(text))
		count++;
	return (count);
}

/* A line that is too long ends in ">". */
static void
put_line(const char *style, const char *text, int width)
{
	size_t len = strcspn(text, "\n"), cut = 0;
	int cells = 0;

	for (size_t i = 0, step; i < len; i += step) {
		step = MAX(proto_text_printable(text + i), 1);
		if ((cells += cells_of(text + i, step)) < width)
			cut = i + step;
	}
	printf("\r" CLEAR_LINE "%s%.*s%s" PLAIN, style,
	    (int)(cells > width ? cut : len), text, cells > width ? ">" : "");
}

/* Deals out a line at a time, so short panes leave the rest to long ones. */
static void
share_height(const int *wanted, int *given, size_t count, int lines)
{
	for (bool progress = true; progress;) {
		progress = false;
		for (size_t i = 0; i < count && lines > 0; i++) {
			if (given[i] < wanted[i]) {
				given[i]++;
				lines--;
				progress = true;
			}
		}
	}
}

static void
put_pane(const char *text, int lines, int height, int scroll, int width)
{
	int skipped = MIN(scroll, lines - height);
	int hidden = lines - height - skipped;
	char above[48], below[48];

	/* Each of these takes the place of a row, which it counts too. */
	snprintf(above, sizeof(above), "... %d above", skipped + 1);
	snprintf(below, sizeof(below), "... %d more", hidden + 1);
	for (int i = 0; i < height; i++) {
		const char *line = text;

		if (i > 0 && i == height - 1 && hidden > 0)
			line = below;
		else if (i == 1 && height > 3 && skipped > 0)
			line = above;
		putchar('\n');
		put_line(i == 0 ? BOLD : "", line, width);
		for (int n = i == 0 ? skipped : 0; n >= 0; n--)
			text = next_line(text);
	}
	fputs("\n\r" CLEAR_LINE, stdout);
}

void
screen_draw(const char *title, char *const *panes, size_t count, int *scroll,
    const char *footer)
{
	int wanted[PANES_MAX] = { 0 }, given[PANES_MAX] = { 0 };
	int shown = 0, beyond = 0;
	struct winsize size = screen_size();

	assert(count <= PANES_MAX);
	for (size_t i = 0; i < count; i++) {
		wanted[i] = count_lines(panes[i]);
		shown += wanted[i] > 0;
	}
	/* The title, the footer, and a blank line after each of the others. */
	share_height(wanted, given, count, size.ws_row - 3 - shown);
	for (size_t i = 0; i < count; i++)
		beyond = MAX(beyond, wanted[i] - given[i]);
	*scroll = MAX(0, MIN(*scroll, beyond));

	fputs(HOME, stdout);
	put_line(BOLD, title, size.ws_col);
	if (size.ws_row > 2)
		fputs("\n\r" CLEAR_LINE, stdout);
	for (size_t i = 0; i < count; i++)
		if (given[i] > 0)
			put_pane(panes[i], wanted[i], given[i], *scroll,
			    size.ws_col);
	fputs(CLEAR_REST, stdout);
	if (size.ws_row > 1) {
		printf("\033[%dH", size.ws_row);
		put_line(INVERSE, footer, size.ws_col);
	}
	fflush(stdout);
}

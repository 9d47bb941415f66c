/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TOP_SCREEN_H
#define PMCCTL_TOP_SCREEN_H

#include <stddef.h>

/* Each does nothing if the terminal is already in that state. */
void screen_enter(void);
void screen_leave(void);

int screen_width(void);

/*
 * Shows a title and panes of text, which share the height and are cut to the
 * width.  Each pane keeps its heading line, and scrolls below it.  The scroll
 * is pulled back if it goes past the end of them all.
 */
void screen_draw(const char *title, char *const *panes, size_t count,
    int *scroll, const char *footer);

#endif

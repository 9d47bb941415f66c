/* SPDX-License-Identifier: BSD-2-Clause */

/* Takes the group's rights back from the sessions of users who have left it. */

#ifndef PMCD_SESSION_FORMER_MEMBER_H
#define PMCD_SESSION_FORMER_MEMBER_H

/* Call this after a restore, and whenever membership may have changed. */
void former_member_check_all(void);

#endif

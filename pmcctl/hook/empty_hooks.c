/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The two functions that -finstrument-functions calls, for a C library that
 * lacks them, as FreeBSD's does.  They do nothing.  Under pmcctl trace, those
 * of pmcd-probe.so take their place, which is why this library is a shared one.
 */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __cyg_profile_func_enter(void *, void *);
void __cyg_profile_func_exit(void *, void *);

void
__cyg_profile_func_enter(void *function, void *caller)
{
	(void)function, (void)caller;
}

void
__cyg_profile_func_exit(void *function, void *caller)
{
	(void)function, (void)caller;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

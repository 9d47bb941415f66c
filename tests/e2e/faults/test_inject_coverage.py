# SPDX-License-Identifier: BSD-2-Clause
"""Every function that the daemon and libpmcd import is injected, or exempt for a reason."""

import re

import pytest

from harness import ROOT, run
from injector import LIBRARY

# Patterns, which match whole names less any __ before and _chk after.
EXEMPT = {
    "it makes no system call and allocates nothing":
        r"(str|mem|stp|ctype_|pthread_(mutex|cond|once|self)|sig(empty|fill|add)set)\w*|"
        r"v?snprintf|isoc\d+_sscanf|bcmp|bsearch|(alpha|version)sort|dirname|dirfd|f(eof|error|ileno)|"
        r"fm(ax|in|od)|sqrt|pow|floor|ceil|l?round|to(low|upp)er|bsd_getopt|opt(arg|ind)|"
        r"getenv|unsetenv|errno_location|std(err|out)|environ|getauxval|getpagesize|"
        r"uselocale|dl(error|sym)|regfree|sched_cpucount",
    "it belongs to the compiler or a sanitizer":
        r"(asan|ubsan|sanitizer|stack_chk|cxa|libc_start|tls_get|_ITM|gmon)_?\w*|register_atfork",
    "it fails only through the allocations and calls that are injected":
        r"(json|event)_\w+|v?asprintf|qsort|fdopen|fmemopen|fnmatch|reg(comp|exec)|setenv|"
        r"newlocale|pthread_(key_create|setspecific)|ungetc|dlopen",
    "it cannot fail with the arguments that it is given":
        r"_?exit|get(e?[ug]id|p?pid|tid|rlimit|rusage)|sched_getcpu|clock_gettime|time|umask|"
        r"setsid|signal|sigprocmask|pthread_(sigmask|detach|join|setcancelstate)|sysconf|"
        r"rewind|malloc_trim",
    "it ends the process and does not return": r"assert_fail",
    "what it gives up is gone whatever it returns": r"close|closedir|fclose|endmntent|dlclose|"
                                                       r"inotify_rm_watch",
    "it only pauses, and a shorter pause does no harm": r"nanosleep",
    "it fails only for a process that has ended": r"getsid",
    "a message that cannot be written has nowhere else to go":
        r"fprintf|f?puts|fwrite|openlog|syslog",
}


def symbols(path, *flags):
    listed = run("nm", "-D", "--format=just-symbols", *flags, path, check=True).stdout
    return {name.partition("@")[0] for name in listed.split()}


def is_exempt(name):
    bare = name.removeprefix("__").removesuffix("_chk")
    return any(re.fullmatch(pattern, bare) for pattern in EXEMPT.values())


@pytest.mark.parametrize("binary", ["pmcd/pmcd", "libpmcd/libpmcd.so"])
def test_no_import_is_overlooked(binary):
    imports = symbols(ROOT / binary, "--undefined-only")
    assert "socket" in imports and not is_exempt("socket")
    others = imports - symbols(LIBRARY, "--defined-only")
    overlooked = sorted(name for name in others if not is_exempt(name))
    assert not overlooked, f"add {overlooked} to tests/inject/calls.c, or to EXEMPT with a reason"

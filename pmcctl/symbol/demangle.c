/* SPDX-License-Identifier: BSD-2-Clause */

/* Demangles symbols with libiberty, and shortens the names that it gives. */

#include <sys/param.h>
#include <sys/time.h>

#include <ctype.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/base/util.h"
#include "pmcctl/symbol/demangle.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

/* The demangler's use of the stack grows with the length of the symbol. */
#define SYMBOL_MAX 8192

/* A symbol can refer to its own parts, and so stand for gigabytes of text. */
#define DEMANGLED_MAX (64 * 1024)
#define TIME_MAX_US 50000

/* A list of template arguments that is no longer than this is kept. */
#define ARGUMENTS_MAX 24

#define ANONYMOUS "(anonymous namespace)"

typedef int demangler(const char *, int, demangle_callbackref, void *);

static struct {
	char text[DEMANGLED_MAX];
	size_t size;
	sigjmp_buf give_up;
} output;

static void
append(const char *text, size_t size, void *arg)
{
	(void)arg;
	if (size > sizeof(output.text) - output.size)
		siglongjmp(output.give_up, 1);
	memcpy(output.text + output.size, text, size);
	output.size += size;
}

static void
on_time_up(int signal)
{
	siglongjmp(output.give_up, signal);
}

/* The limit is on CPU time, and 0 lifts it. */
static void
limit_time(int us)
{
	struct sigaction action = { .sa_handler = on_time_up,
		.sa_flags = SA_NODEFER };

	sigaction(SIGVTALRM, &action, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = us },
	    NULL);
}

/*
 * Returns the name, for free(3), or NULL.  In a Rust symbol, "G" and a number
 * declare that many lifetimes, and libiberty counts through them in silence.
 */
static char *
demangle_by(demangler *run, const char *symbol, int flags)
{
	volatile bool timed = symbol[1] == 'R' && strchr(symbol, 'G') != NULL;

	output.size = 0;
	if (sigsetjmp(output.give_up, 0) == 0) {
		if (timed)
			limit_time(TIME_MAX_US);
		if (run(symbol, flags, append, NULL) == 0)
			output.size = 0;
	} else {
		output.size = 0;
	}
	if (timed)
		limit_time(0);
	return (
	    output.size > 0 ? must(strndup(output.text, output.size)) : NULL);
}

static bool
starts_with(const char *text, const char *prefix)
{
	return (strncmp(text, prefix, strlen(prefix)) == 0);
}

static bool
is_word(char c)
{
	return (isalnum((unsigned char)c) || c == '_');
}

/* The length of what starts here and has brackets that are only its spelling.
 */
static size_t
literal_length(const char *name, const char *at)
{
	static const char *const operators[] = { "<=>", "<<", ">>", "<", ">",
		"()" };
	size_t len = strlen("operator");

	if (starts_with(at, "->"))
		return (strlen("->"));
	if (starts_with(at, ANONYMOUS))
		return (strlen(ANONYMOUS));
	if (!starts_with(at, "operator") || (at > name && is_word(at[-1])))
		return (0);
	for (size_t i = 0; i < nitems(operators); i++)
		if (starts_with(at + len, operators[i]))
			return (len + strlen(operators[i]));
	return (0);
}

/* The length up to and with the matching bracket, or 0 if there is none. */
static size_t
group_length(const char *name, const char *start)
{
	int angles = 0, others = 0;

	for (const char *at = start; *at != '\0'; at++) {
		size_t literal = literal_length(name, at);

		if (literal > 0)
			at += literal - 1;
		else if (*at == '(' || *at == '[')
			others++;
		else if (*at == ')' || *at == ']')
			others--;
		else if (others == 0) /* else it may be a comparison */
			angles += (*at == '<') - (*at == '>');
		if (angles == 0 && others == 0)
			return ((size_t)(at + 1 - start));
	}
	return (0);
}

/* In Rust, "<Type as Trait>" and "<impl Type>" are parts of the path. */
static bool
starts_arguments(const char *name, const char *at, bool rust)
{
	if (*at != '<' || at == name)
		return (false);
	return (!rust || is_word(at[-1]) ||
	    (at[-1] == ':' && !starts_with(at, "<impl ")));
}

static char *
shorten(const char *name, bool rust)
{
	struct bytes out = { 0 };
	size_t len;

	for (const char *at = name; *at != '\0'; at += len) {
		bool arguments = starts_arguments(name, at, rust);
		bool dropped =
		    !rust && (*at == '(' || starts_with(at, "[abi:"));

		if ((len = literal_length(name, at)) > 0 ||
		    (!arguments && !dropped))
			put_bytes(&out, at, len = MAX(len, 1));
		else if ((len = group_length(name, at)) == 0)
			put_bytes(&out, at, len = strlen(at));
		else if (arguments && len <= ARGUMENTS_MAX)
			put_bytes(&out, at, len);
		else if (arguments)
			put_bytes(&out, "<...>", strlen("<...>"));
		else if (starts_with(at + len, " const::"))
			len += strlen(" const");
	}
	put_text(&out, "");
	return ((char *)out.data);
}

/* Rust's older mangling is also valid as C++, so Rust is tried first. */
static struct demangled
demangle_rust(const char *symbol)
{
	char *name = demangle_by(rust_demangle_callback, symbol, 0);
	struct demangled result = { NULL, name };

	if (name == NULL)
		return (result);
	result.brief = shorten(name, true);
	/* There, only a hash tells the instances of a function apart. */
	if (symbol[1] == 'Z') {
		result.full =
		    demangle_by(rust_demangle_callback, symbol, DMGL_VERBOSE);
		free(name);
	}
	return (result);
}

static struct demangled
demangle_cxx(const char *symbol)
{
	int flags = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
	char *name = demangle_by(cplus_demangle_v3_callback, symbol, flags);
	struct demangled result = { 0 };

	if (name == NULL)
		return (result);
	result.brief = shorten(name, false);
	result.full = demangle_by(
	    cplus_demangle_v3_callback, symbol, flags | DMGL_PARAMS);
	free(name);
	return (result);
}

struct demangled
demangle(const char *symbol)
{
	size_t len = *symbol != '\0' ? 1 + strcspn(symbol + 1, "@") : 0;
	char *bare = must(strndup(symbol, len));
	struct demangled result = { 0 };

	if (len <= SYMBOL_MAX &&
	    (starts_with(bare, "_R") || starts_with(bare, "_ZN")))
		result = demangle_rust(bare);
	if (len <= SYMBOL_MAX && result.brief == NULL &&
	    starts_with(bare, "_Z"))
		result = demangle_cxx(bare);
	if (result.brief == NULL)
		result.brief = must(strdup(bare));
	if (result.full == NULL)
		result.full = bare;
	else
		free(bare);
	return (result);
}

struct demangled
demangle_plain(const char *name)
{
	return ((struct demangled){ shorten(name, false), must(strdup(name)) });
}

struct demangled
demangle_go(const char *name)
{
	const char *open = strchr(name, '['), *close = strrchr(name, ']');
	struct demangled result = { .full = must(strdup(name)) };

	if (open != NULL && close != NULL && close - open >= ARGUMENTS_MAX)
		result.brief =
		    formatted("%.*s[...%s", (int)(open - name), name, close);
	else
		result.brief = must(strdup(name));
	return (result);
}

void
demangled_free(struct demangled *demangled)
{
	free(demangled->brief);
	free(demangled->full);
}

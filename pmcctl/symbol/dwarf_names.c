/* SPDX-License-Identifier: BSD-2-Clause */

/* Names a function of DWARF as its symbol would, and finds a file's path. */

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/symbol/dwarf_names.h"

#define REFERENCES_MAX 8 /* from an inlined call to its declaration */
#define SCOPES_MAX 32

static const char *
string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text =
	    dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));

	return (text != NULL && *text != '\0' ? text : NULL);
}

static Dwarf_Die
declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0; i < REFERENCES_MAX; i++) {
		if ((dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ==
			    NULL &&
			dwarf_attr(&die, DW_AT_specification, &attribute) ==
			    NULL) ||
		    dwarf_formref_die(&attribute, &next) == NULL)
			break;
		die = next;
	}
	return (die);
}

/* Steps from a scope to its child that is the entry, or has it within. */
static bool
descend(Dwarf_Die *scope, const Dwarf_Die *entry)
{
	Dwarf_Die next;

	if (dwarf_child(scope, scope) != 0)
		return (false);
	while (dwarf_siblingof(scope, &next) == 0 && next.addr <= entry->addr &&
	    next.addr > scope->addr)
		*scope = next;
	return (true);
}

static const char *
scope_name(Dwarf_Die *scope)
{
	const char *name = string_of(scope, DW_AT_name);
	int tag = dwarf_tag(scope);

	if (name != NULL || tag == DW_TAG_lexical_block)
		return (name);
	return (tag == DW_TAG_namespace ? "(anonymous namespace)" :
					  "{unnamed type}");
}

/* gcc gives no symbol for a C++ function that is local to its file. */
static struct demangled
qualified(Dwarf_Die *declaration, const char *name)
{
	struct bytes text = { 0 };
	struct demangled result;
	Dwarf_Die scope;

	if (dwarf_diecu(declaration, &scope, NULL, NULL) == NULL)
		return (demangle_plain(name));
	for (int i = 0; i < SCOPES_MAX && descend(&scope, declaration) &&
	     scope.addr != declaration->addr;
	     i++) {
		const char *part = scope_name(&scope);

		if (part == NULL)
			continue;
		put_bytes(&text, part, strlen(part));
		put_bytes(&text, "::", strlen("::"));
	}
	put_text(&text, name);
	result = demangle_plain((char *)text.data);
	free(text.data);
	return (result);
}

static bool
is_cxx(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return (language == DW_LANG_C_plus_plus ||
	    language == DW_LANG_C_plus_plus_03 ||
	    language == DW_LANG_C_plus_plus_11 ||
	    language == DW_LANG_C_plus_plus_14);
}

struct names
names_of_die(struct search *search, struct hash_table *cache, Dwarf_Die *unit,
    Dwarf_Die *die)
{
	Dwarf_Die declaration = declaration_of(*die);
	struct names *names =
	    hash_at(cache, &declaration.addr, sizeof(declaration.addr));
	const char *symbol, *name;

	if (names->function != NULL)
		return (*names);
	name = string_of(die, DW_AT_name);
	if ((symbol = string_of(die, DW_AT_linkage_name)) == NULL)
		symbol = string_of(die, DW_AT_MIPS_linkage_name);
	/* A symbol that is not mangled is an alias, such as "__GI_read". */
	if (symbol != NULL &&
	    (name == NULL || strncmp(symbol, "_Z", 2) == 0 ||
		strncmp(symbol, "_R", 2) == 0))
		*names = search_names(search, demangle(symbol));
	else if (name != NULL && is_cxx(unit))
		*names = search_names(search, qualified(&declaration, name));
	else if (name != NULL)
		names->function = profile_text(search->profile, name);
	return (*names);
}

const char *
source_of_unit(struct search *search, Dwarf_Die *unit, const char *name)
{
	const char *folder;

	if (name == NULL)
		return (NULL);
	if (*name == '/' || *name == '<' ||
	    (folder = string_of(unit, DW_AT_comp_dir)) == NULL ||
	    *folder != '/')
		return (profile_text(search->profile, name));
	return (profile_format(search->profile, "%s/%s", folder, name));
}

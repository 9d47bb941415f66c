/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the rule for an address in .eh_frame or .debug_frame, once for each. */

#include <string.h>
#include <unistd.h>

#include "pmcctl/symbol/binary.h"
#include "pmcctl/symbol/go_tables.h"
#include "pmcctl/symbol/object_files.h"
#include "pmcctl/unwind/launchers.h"
#include "pmcctl/unwind/tables.h"

/* Multiplying by this spreads a number over the high bits. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* One object's open files. */
struct table {
	uint32_t object;
	uint64_t last_use;
	enum code_kind kind;
	bool native; /* its code is of the instruction set that we know */
	uint64_t entry;
	struct go_function go_thread_start;
	struct launchers launchers;
	struct binary itself, debug;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; /* that which has .debug_frame, or NULL */
	bool sought_dwarf;
};

void
tables_init(
    struct tables *tables, struct profile *profile, const char *debug_dir)
{
	*tables = (struct tables){ .profile = profile,
		.debug_dir = debug_dir,
		.sites = HASH_OF(struct site),
		.recent = must(
		    calloc(1 << TABLES_RECENT_BITS, sizeof(*tables->recent))) };
}

static void
close_table(struct table *table)
{
	if (table == NULL)
		return;
	dwarf_cfi_end(table->eh_frame);
	dwarf_end(table->dwarf);
	binary_close(&table->debug);
	binary_close(&table->itself);
	free(table);
}

void
tables_free(struct tables *tables)
{
	for (size_t i = 0; i < TABLES_OPEN_MAX; i++)
		close_table(tables->open[i]);
	free(tables->recent);
	hash_free(&tables->sites);
	rules_free(&tables->rules);
}

static enum code_kind
kind_of(const struct object *object, Elf *elf)
{
	static const char *const go_sections[] = { ".gopclntab",
		".data.rel.ro.gopclntab", ".go.buildinfo" };
	static const char *const libc_names[] = { "libc.so", "libc-2.",
		"libpthread", "libthr.so", "ld-musl-" };
	GElf_Shdr header;

	for (size_t i = 0; i < nitems(go_sections); i++)
		if (section_named(elf, go_sections[i], &header) != NULL)
			return (CODE_GO);
	for (size_t i = 0; i < nitems(libc_names); i++)
		if (strncmp(object_name(object), libc_names[i],
			strlen(libc_names[i])) == 0)
			return (CODE_LIBC);
	return (CODE_FILE);
}

static struct table *
open_table(struct tables *tables, uint32_t id)
{
	const struct object *object = &tables->profile->objects[id];
	struct table *table = must(calloc(1, sizeof(*table)));
	struct go_tables go;
	GElf_Ehdr header;

	table->object = id;
	table->debug.fd = -1;
	if (object_open(&table->itself, tables->profile, object) != NULL ||
	    gelf_getehdr(table->itself.elf, &header) == NULL)
		return (table);
	table->kind = kind_of(object, table->itself.elf);
	table->entry = header.e_entry;
	table->native = header.e_machine == ARCH_ELF_MACHINE &&
	    header.e_ident[EI_CLASS] == ELFCLASS64;
	if (table->native)
		table->eh_frame = dwarf_getcfi_elf(table->itself.elf);
	if (table->kind == CODE_LIBC)
		launchers_find(&table->launchers, table->itself.elf);
	if (table->kind == CODE_GO && go_tables_find(&go, table->itself.elf))
		table->go_thread_start =
		    go_function_named(&go, "runtime.mstart");
	return (table);
}

static struct table *
table_of(struct tables *tables, uint32_t object)
{
	struct table **slot = tables->open, **oldest = slot;

	for (; slot < tables->open + TABLES_OPEN_MAX; slot++) {
		if (*slot == NULL || (*slot)->object == object)
			break;
		if ((*slot)->last_use < (*oldest)->last_use)
			oldest = slot;
	}
	if (slot == tables->open + TABLES_OPEN_MAX) {
		slot = oldest;
		close_table(*slot);
		*slot = NULL;
	}
	if (*slot == NULL)
		*slot = open_table(tables, object);
	(*slot)->last_use = ++tables->uses;
	return (*slot);
}

/*
 * libdw reads and inflates every debug section that it finds, which can take
 * longer than the samples can wait.  So our copy of the section headers is
 * changed to say that the other sections are empty.
 */
static Dwarf *
read_debug_frame(Elf *elf)
{
	bool found = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) != NULL;) {
		const char *name = section_name(elf, section, &header);

		if (strcmp(name, ".debug_frame") == 0 ||
		    strcmp(name, ".zdebug_frame") == 0) {
			found = header.sh_type != SHT_NOBITS;
		} else if (strstr(name, "debug_") != NULL) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	return (found ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL);
}

static Dwarf_CFI *
debug_frame_of(struct tables *tables, struct table *table)
{
	if (!table->sought_dwarf) {
		table->sought_dwarf = true;
		table->dwarf = read_debug_frame(table->itself.elf);
		if (table->dwarf == NULL &&
		    object_open_debug(&table->debug,
			&tables->profile->objects[table->object],
			&table->itself, tables->debug_dir) == 0)
			table->dwarf = read_debug_frame(table->debug.elf);
		if (table->dwarf == NULL)
			binary_close(&table->debug);
	}
	return (table->dwarf != NULL ? dwarf_getcfi(table->dwarf) : NULL);
}

static const struct rule *
rule_in(struct tables *tables, Dwarf_CFI *cfi, uint64_t address)
{
	const struct rule *rule;
	Dwarf_Frame *frame;

	if (cfi == NULL || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return (NULL);
	rule = rules_add(&tables->rules, frame);
	free(frame);
	return (rule);
}

/* Reads the code on both sides of an address.  What is absent stays zero. */
static void
read_code(const struct table *table, uint64_t address,
    unsigned char code[ARCH_CODE_SIZE])
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(table->itself.elf, i, &segment) != NULL;
	     i++) {
		uint64_t offset = address - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || offset > segment.p_filesz ||
		    (segment.p_flags & PF_X) == 0)
			continue;
		if (pread(table->itself.fd, code, ARCH_CODE_SIZE,
			(off_t)(segment.p_offset + offset -
			    ARCH_CODE_BEFORE)) != -1)
			return;
	}
}

/* For code where no table has a rule. */
static const struct rule *
rule_from_code(struct tables *tables, struct table *table, uint64_t address,
    const unsigned char *code, bool is_return)
{
	const struct rule *rule = arch_rule_of_code(code, is_return), *before;

	/* The C library ends its rules before the system call in clone(2). */
	if (!is_return && arch_follows_syscall(code) &&
	    (before = rule_in(tables, table->eh_frame,
		 address - ARCH_SYSCALL_SIZE - 1)) != NULL)
		return (before);
	return (rule);
}

static void
examine(struct tables *tables, struct table *table, struct site *site,
    uint64_t address, bool is_return)
{
	unsigned char bytes[ARCH_CODE_SIZE] = { 0 };
	const unsigned char *code = bytes + ARCH_CODE_BEFORE;
	/* A call may be the last instruction of its function. */
	uint64_t within = address - is_return;
	const struct rule *rule = rule_in(tables, table->eh_frame, within);

	/* A Go program's .eh_frame is for the C code that is linked into it. */
	if (rule != NULL && site->kind == CODE_GO)
		site->kind = CODE_FILE;
	/* A new thread of Go's may still have its parent's frame pointer. */
	if (within - table->go_thread_start.start <
	    table->go_thread_start.size) {
		site->outermost = true;
		return;
	}
	/* Go's own rules do not follow it when it switches stacks in a call. */
	if (site->kind == CODE_GO && is_return)
		return;
	if (rule == NULL)
		rule = rule_in(tables, debug_frame_of(tables, table), within);
	if (rule == NULL || is_return)
		read_code(table, address, bytes);
	/* The dynamic linker's entry point has no rule. */
	site->outermost = rule != NULL ? rule->outermost :
					 site->kind != CODE_GO &&
		table->entry != 0 && within - table->entry < ARCH_ENTRY_SIZE;
	if (rule == NULL)
		rule = rule_from_code(tables, table, address, code, is_return);
	site->no_call = is_return && !arch_follows_call(code) &&
	    (rule == NULL || !(rule->signal || rule->outermost));
	site->returns_by_link =
	    rule == NULL && !is_return && arch_returns_by_link(code);
	site->rule = rule;
}

struct site *
tables_site(
    struct tables *tables, uint32_t object, uint64_t address, bool is_return)
{
	uint64_t key[] = { (uint64_t)object << 1 | is_return, address };
	struct recent_site *recent =
	    &tables->recent[(address ^ key[0] << 32) * GOLDEN_RATIO >>
		(64 - TABLES_RECENT_BITS)];
	uint32_t known = tables->sites.count;
	struct site *site = recent->site;
	struct table *table;

	if (site != NULL && recent->key[0] == key[0] &&
	    recent->key[1] == address)
		return (site);
	site = hash_at(&tables->sites, key, sizeof(key));
	*recent = (struct recent_site){ { key[0], key[1] }, site };
	if (tables->sites.count == known)
		return (site);
	table = table_of(tables, object);
	site->kind = table->kind;
	site->launcher = launchers_hold(&table->launchers, address - is_return);
	site->frame = NO_ID;
	if (table->native)
		examine(tables, table, site, address, is_return);
	return (site);
}

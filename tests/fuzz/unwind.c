/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The unwinder, with any tables and any stack.  An input has a byte of flags,
 * the mask of known registers in three, the registers, a chain and a stack that
 * each start with a count, and the code.  The rest is the table.  Registers and
 * words take two bytes each, so that they often point into the code or stack.
 */

#include <sys/stat.h>

#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/unwind/walk.h"
#include "support/pmcctl.h"

#define CODE_AT 0x1000
#define CODE_SIZE 64
#define TABLE_AT 0x2000
#define JIT_AT 0x3000
#define CHAIN_MAX 16
#define WORDS_MAX 48

enum {
	HAS_COPY = 1 << 0,
	TRUNCATED = 1 << 1,
	CHAIN_FULL = 1 << 2,
	DEBUG_FRAME = 1 << 3,
	GO = 1 << 4,
	LITTLE_ROOM = 1 << 5
};

#define NAMES "\0.eh_frame\0.debug_frame\0.gopclntab"
enum {
	NAME_EH_FRAME = 1,
	NAME_DEBUG_FRAME = NAME_EH_FRAME + sizeof(".eh_frame"),
	NAME_GO = NAME_DEBUG_FRAME + sizeof(".debug_frame")
};

/* The start of an ELF file, which the table follows. */
struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr null, names, code, table;
	unsigned char code_bytes[CODE_SIZE];
	char name_bytes[sizeof(NAMES)];
};

#define AT(member) offsetof(struct image, member)

static void
write_program(const char *path, struct fuzz_input input, unsigned flags)
{
	struct image image = { .header = { .e_ident = { ELFMAG0, ELFMAG1,
					       ELFMAG2, ELFMAG3, ELFCLASS64,
					       ELFDATA2LSB, EV_CURRENT },
				   .e_type = ET_EXEC,
				   .e_machine = ARCH_ELF_MACHINE,
				   .e_version = EV_CURRENT,
				   .e_phoff = AT(segment),
				   .e_shoff = AT(null),
				   .e_phentsize = sizeof(Elf64_Phdr),
				   .e_phnum = 1,
				   .e_shentsize = sizeof(Elf64_Shdr),
				   .e_shnum = 4,
				   .e_shstrndx = 1 },
		.segment = { PT_LOAD, PF_R | PF_X, AT(code_bytes), CODE_AT,
		    CODE_AT, CODE_SIZE, CODE_SIZE, 1 },
		.names = { .sh_type = SHT_STRTAB,
		    .sh_offset = AT(name_bytes),
		    .sh_size = sizeof(NAMES) },
		.code = { .sh_name = (flags & GO) != 0 ? NAME_GO : 0,
		    .sh_type = SHT_PROGBITS },
		.table = { .sh_name = (flags & DEBUG_FRAME) != 0 ?
			NAME_DEBUG_FRAME :
			NAME_EH_FRAME,
		    .sh_type = SHT_PROGBITS,
		    .sh_addr = TABLE_AT,
		    .sh_offset = sizeof(image) },
		.name_bytes = NAMES };
	struct bytes file = { 0 };

	fuzz_take(&input, image.code_bytes, CODE_SIZE);
	image.table.sh_size = input.size;
	put_bytes(&file, &image, sizeof(image));
	if (input.size > 0)
		put_bytes(&file, input.data, input.size);
	fuzz_write(path, (struct fuzz_input){ file.data, file.size });
	free(file.data);
}

static void
add_program(struct profile *profile, const char *path)
{
	struct object object = {
		.kind = OBJECT_FILE, .path = path, .build_id = "", .fd = -1
	};
	struct stat st;

	require(stat(path, &st) == 0);
	object.size = (uint64_t)st.st_size;
	object.time_ns = (uint64_t)timespec_ns(st.st_mtim);
	profile_add_object(profile, &object);
}

static bool
is_within(uint64_t address, uint64_t start)
{
	return (address - start < CODE_SIZE);
}

static struct site *
find(void *tables, uint64_t address, bool is_return)
{
	static struct site jit = { .kind = CODE_UNREAD };

	if (is_within(address - is_return, CODE_AT))
		return (tables_site(tables, 0, address, is_return));
	return (is_within(address - is_return, JIT_AT) ? &jit : NULL);
}

/* The array has no room to spare, so that a read beyond it is caught. */
static uint64_t *
take_words(struct fuzz_input *input, size_t count)
{
	uint64_t *words = must(malloc(count * sizeof(*words)));

	for (size_t i = 0; i < count; i++)
		words[i] = (uint64_t)(int16_t)fuzz_number(input, 2);
	return (words);
}

static void
check_walk(struct walk_input *walk, unsigned flags)
{
	size_t most = (flags & LITTLE_ROOM) != 0 ? 2 : STACK_DEPTH_MAX, depth;
	struct walk_frame *frames = must(calloc(most, sizeof(*frames)));
	enum walk_end end = walk_stack(walk, frames, most, &depth);

	require(
	    depth >= 1 && depth <= most && frames[0].address == walk->chain[0]);
	/* So small a stack can fill the room only by going round in a loop. */
	require(end != WALK_TOO_DEEP || (flags & LITTLE_ROOM) != 0);
	for (size_t i = 1; i < depth; i++)
		require(find(walk->arg, frames[i].address, false) != NULL ||
		    find(walk->arg, frames[i].address, true) != NULL);
	free(frames);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	unsigned flags = fuzz_number(&input, 1);
	struct pmcd_stack_copy copy = { .abi = ARCH_ABI,
		.truncated = (flags & TRUNCATED) != 0,
		.known = fuzz_number(&input, 3) };
	struct tables tables;
	struct walk_input walk = { .copy =
				       (flags & HAS_COPY) != 0 ? &copy : NULL,
		.chain_full = (flags & CHAIN_FULL) != 0,
		.find = find,
		.arg = &tables };
	uint64_t *registers = take_words(&input, ARCH_REGISTERS), *chain,
		 *stack;
	struct profile profile;

	copy.registers = registers;
	copy.pc = registers[ARCH_PC];
	copy.sp = registers[ARCH_SP];
	walk.chain_depth = 1 + fuzz_number(&input, 1) % CHAIN_MAX;
	walk.chain = chain = take_words(&input, walk.chain_depth);
	copy.size = fuzz_number(&input, 1) % (WORDS_MAX + 1) * sizeof(*stack);
	copy.bytes = stack = take_words(&input, copy.size / sizeof(*stack));
	write_program("program", input, flags);
	profile_init(&profile);
	add_program(&profile, "program");
	tables_init(&tables, &profile, NULL);
	check_walk(&walk, flags);
	tables_free(&tables);
	profile_free(&profile);
	free(stack);
	free(chain);
	free(registers);
	return (0);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Says in plain words what each bottleneck means, and what tends to cure it. */

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "pmcctl/base/util.h"
#include "pmcctl/explain/advice.h"

/* clang-format off */
static const struct advice table[] = {
	{ "frontend_bound ", "",
	    "The CPU runs short of instructions to work on. Smaller hot code, laid out by profile-guided optimisation, helps." },
	{ "fetch_latency frontend_bound_latency frontend_bound_by_latency ifetch_latency ", "-e L1-icache-load-misses",
	    "The CPU stands idle while it fetches the next instructions. Keep hot code small and close together." },
	{ "icache_misses ", "-e L1-icache-load-misses",
	    "The hot code does not fit in the instruction cache. Inline less, or reorder it with profile-guided optimisation." },
	{ "itlb_misses ", "-e iTLB-load-misses",
	    "The hot code is spread over too many pages. Group the hot functions, or put the code on huge pages." },
	{ "branch_resteers ", "-e branch-misses",
	    "Fetching keeps starting again after branches that were guessed wrongly or not known. Use fewer branches, or more regular ones." },
	{ "ms_switches ms microcode_sequencer retiring_microcode retiring_from_microcode ", "",
	    "Much of the work is instructions that run as microcode, such as short string copies or arithmetic on denormals. Replace them with simple ones." },
	{ "lcp ", "",
	    "Instructions with 16-bit constants stall the decoder. Use 32-bit variables in the hot code." },
	{ "dsb_switches mite ", "",
	    "The hot code falls out of the cache of decoded instructions. Make its loops smaller, and unroll less." },
	{ "fetch_bandwidth frontend_bound_bandwidth frontend_bound_by_bandwidth ifetch_bandwidth dsb lsd ", "",
	    "Instructions arrive, but too few in each cycle. Straighter code with fewer taken branches helps." },
	{ "bad_speculation ", "-e branch-misses",
	    "The CPU throws away work that it began on a wrong guess. Look for branches that depend on irregular data." },
	{ "branch_mispredicts bad_speculation_mispredicts bad_speculation_from_mispredicts ", "-e branch-misses",
	    "The CPU often guesses branches wrongly, and throws away what it did after them. Sort the data, or replace the branch with arithmetic." },
	{ "machine_clears bad_speculation_pipeline_restarts bad_speculation_from_pipeline_restarts ", "",
	    "The CPU often empties its pipeline and starts again. The usual causes are threads that write to one cache line, and code that modifies itself." },
	{ "backend_bound ", "",
	    "Instructions are ready, but wait for their data or for a unit to run on." },
	{ "memory_bound backend_bound_memory backend_bound_by_memory ", "-e cache-misses",
	    "The CPU mostly waits for data. Touch less memory, and touch it in order." },
	{ "l1_bound ", "-e dTLB-load-misses",
	    "Loads wait although their data is in the nearest cache. Look for TLB misses, locked instructions, and loads that depend on each other or on a recent store." },
	{ "l2_bound ", "-e L1-dcache-load-misses",
	    "Loads miss the first-level cache and wait for the second. Work on smaller blocks of data at a time." },
	{ "l3_bound ", "-e cache-references",
	    "Loads wait for the shared cache, or for lines that other cores hold. Work on smaller blocks, and share less between threads." },
	{ "dram_bound l3_miss_bound ", "-e cache-misses",
	    "Loads miss every cache and wait for main memory. Make the data smaller, visit it in order, or prefetch it." },
	{ "store_bound ", "-e L1-dcache-stores",
	    "Stores queue up faster than the caches take them. Write less, write in order, and keep threads off each other's cache lines." },
	{ "dtlb_load dtlb_store ", "-e dTLB-load-misses",
	    "The data is spread over more pages than the TLB holds. Pack it closer, or use huge pages." },
	{ "mem_bandwidth ", "-e cache-misses",
	    "The program asks for more data than memory can deliver. Move fewer bytes, or use each more often while it is cached." },
	{ "mem_latency ", "-e cache-misses",
	    "Loads wait for memory one after another, as in following pointers. Prefetch, or follow several chains at once." },
	{ "false_sharing contested_accesses ", "-e cache-references",
	    "Cores keep taking the same cache lines from each other. Give each thread's data lines of its own." },
	{ "core_bound backend_bound_cpu backend_bound_by_cpu ports_utilization ", "",
	    "Instructions wait for each other's results, or for one busy kind of unit. Break up long chains of dependent arithmetic, or vectorise them." },
	{ "divider ", "",
	    "The CPU waits for divisions and square roots. Multiply by a reciprocal, or move them out of the loop." },
	{ "serializing_operation ", "",
	    "Instructions that drain the pipeline, such as fences and the pauses of a spin lock, hold everything up. Look for contended locks." },
	{ "smt_contention ", "",
	    "The core's other hardware thread takes much of its time. Give the program whole cores." },
	{ "retiring light_operations retiring_fastpath retiring_from_fastpath ", "-e instructions",
	    "The CPU is seldom held up, so only fewer instructions will make this faster: a better algorithm, or vectors." },
	{ "heavy_operations few_uops_instructions ", "-e instructions",
	    "Much of the work is instructions that take several operations each. Simpler ones may be faster." },
	{ "fp_arith ", "-e instructions",
	    "The CPU is busy with floating-point arithmetic. Wider vectors, or lower precision, do more in each instruction." },

	{ "running user_code ", "",
	    "The time goes on running the program's own code." },
	{ "kernel_code ", "",
	    "The time goes on running in the kernel. Make fewer system calls, or larger ones." },
	{ "faulting ", "-e page-faults",
	    "The time goes on page faults. Reuse memory instead of mapping it afresh, or use huge pages." },
	{ "waiting_for_cpu ", "--off-cpu",
	    "The program is ready to run, but has to wait for a CPU. Use fewer threads, or give it more CPUs or a larger quota." },
	{ "blocked sleeping off_cpu ", "--off-cpu",
	    "The program is mostly off the CPU, waiting for something such as a lock, a timer, the network or another process." },
	{ "uninterruptible ", "--off-cpu",
	    "The program is mostly blocked inside the kernel, which usually means that it waits for a disk." },
};
/* clang-format on */

/* The table has underscores where pmcd's own names have hyphens. */
static bool
starts_with_word(const char *words, const char *name)
{
	for (; *name != '\0'; words++, name++)
		if (*words !=
		    (*name == '-' ? '_' : tolower((unsigned char)*name)))
			return (false);
	return (*words == ' ');
}

const struct advice *
advice_for(const char *name)
{
	if (strncasecmp(name, "tma_", strlen("tma_")) == 0)
		name += strlen("tma_");
	for (size_t i = 0; i < nitems(table); i++)
		for (const char *word = table[i].names; *word != '\0';
		     word = strchr(word, ' ') + 1)
			if (starts_with_word(word, name))
				return (&table[i]);
	return (NULL);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Included by QEMU's x86 translator: makes translated code keep tallies. */

#define RIG_OFFSET(member) offsetof(CPUX86State, rig.member)

static void
rig_block(DisasContextBase *base)
{
	DisasContext *dc = container_of(base, DisasContext, base);
	TCGv_i64 tally, limit;
	TCGLabel *below;
	int bank;

	if (rig_bridge == NULL)
		return;
	bank = rig_bridge->bank(CPL(dc), GUEST(dc), base->pc_first);
	tally = tcg_temp_new_i64();
	limit = tcg_temp_new_i64();
	below = gen_new_label();
	tcg_gen_ld_i64(tally, cpu_env, RIG_OFFSET(tally[bank][0]));
	tcg_gen_ld_i64(limit, cpu_env, RIG_OFFSET(limit[bank]));
	tcg_gen_brcond_i64(TCG_COND_LTU, tally, limit, below);
	tcg_temp_free_i64(tally);
	tcg_temp_free_i64(limit);
	gen_helper_rig_sync(cpu_env);
	gen_set_label(below);
}

static void
rig_instruction(DisasContext *dc, CPUState *cpu)
{
	target_ulong pc = dc->base.pc_next;
	uint8_t code[6];
	TCGv_i64 tally;
	uint32_t tallies;
	int bank, length;

	if (rig_bridge == NULL)
		return;
	/* Looking into the next page could fault where the guest would not. */
	length = MIN(sizeof(code), TARGET_PAGE_SIZE - pc % TARGET_PAGE_SIZE);
	for (int i = 0; i < length; i++)
		code[i] = cpu_ldub_code(cpu->env_ptr, pc + i);
	bank = rig_bridge->bank(CPL(dc), GUEST(dc), pc);
	tallies = rig_bridge->classify(pc, code, length);
	tally = tcg_temp_new_i64();
	for (; tallies != 0; tallies &= tallies - 1) {
		size_t offset = RIG_OFFSET(tally[bank][ctz32(tallies)]);

		tcg_gen_ld_i64(tally, cpu_env, offset);
		tcg_gen_addi_i64(tally, tally, 1);
		tcg_gen_st_i64(tally, cpu_env, offset);
	}
	tcg_temp_free_i64(tally);
}

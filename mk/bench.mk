# "make bench" runs each of BENCHMARKS in turn; each is also a target of its own.

# A folder of trace files, in the format of tests/bench/trace.h.
TRACES?=	../shared/data/traces
# A folder with Intel's perfmon and Linux's pmu-events in it.
VENDOR_FILES?=	../shared/data
BENCH_PYTHON=	PYTHONPATH=tests/guest /usr/bin/python3

BENCHMARKS+=	bench-poll
bench-poll: products tests/bench/poll
	@${BENCH_PYTHON} tests/bench/poll_cost.py

BENCHMARKS+=	bench-growth
bench-growth: products tests/sim/pmcd-sim
	@${BENCH_PYTHON} tests/bench/growth.py

BENCHMARKS+=	bench-mux-traces
bench-mux-traces: tests/bench/mux
	@sh tests/bench/mux_traces.sh ${TRACES}

BENCHMARKS+=	bench-mux-cost
bench-mux-cost: tests/sim/pmcd-sim
	@${BENCH_PYTHON} tests/bench/mux_cost.py

BENCHMARKS+=	bench-mux-guest
bench-mux-guest: products
	@${BENCH_PYTHON} tests/bench/mux_guest.py

BENCHMARKS+=	bench-explain
bench-explain: products tests/sim/pmcd-sim
	@${BENCH_PYTHON} tests/bench/explain_accuracy.py ${VENDOR_FILES}

BENCHMARKS+=	bench-explain-guest
bench-explain-guest: products
	@${BENCH_PYTHON} tests/bench/explain_guest.py ${VENDOR_FILES}

BENCHMARKS+=	bench-switch
bench-switch: products
	@${BENCH_PYTHON} tests/bench/switch_cost.py

BENCHMARKS+=	bench-profile
bench-profile: products tests/programs/faults tests/programs/split
	@failed=0; for name in stack report profile; do \
	    ${BENCH_PYTHON} tests/bench/$${name}_cost.py || failed=1; \
	done; exit $$failed

BENCHMARKS+=	bench-continuous
bench-continuous: products tests/programs/workload
	@${BENCH_PYTHON} tests/bench/continuous_cost.py ${CONTINUOUS_SECONDS}

BENCHMARKS+=	bench-trace
bench-trace: products tests/bench/calls
	@${BENCH_PYTHON} tests/bench/call_cost.py

BENCHMARKS+=	bench-interpreter
bench-interpreter: products
	@${BENCH_PYTHON} tests/bench/interpreter_trace.py

BENCHMARKS+=	bench-self
bench-self: products tests/bench/self
	@sh tests/bench/library.sh tests/bench/self

BENCHMARKS+=	bench-snapshot
bench-snapshot: products tests/bench/snapshot
	@sh tests/bench/library.sh tests/bench/snapshot

BENCHMARKS+=	bench-scrape
bench-scrape: products
	@${BENCH_PYTHON} tests/bench/scrape_cost.py

BENCHMARKS+=	bench-cgroups
bench-cgroups: products tests/bench/switcher
	@${BENCH_PYTHON} tests/bench/cgroup_cost.py

BENCHMARKS+=	bench-churn
bench-churn: products tests/programs/workload
	@${BENCH_PYTHON} tests/bench/cgroup_churn.py

BENCHMARKS+=	bench-stat
bench-stat: products
	@${BENCH_PYTHON} tests/bench/stat_cost.py

BENCHMARKS+=	bench-gate
bench-gate: products
	@${BENCH_PYTHON} tests/bench/gate_trial.py ${TRIALS}

BENCHMARKS+=	bench-habits
bench-habits: products tests/programs/workload
	@PMCD_ALL_PERF_LINES=1 /usr/bin/python3 -m pytest -q -p no:cacheprovider \
	    tests/e2e/pmcctl/test_pmcctl_as_perf.py
	@awk '/^[a-z]/ { sub(/\*/, "", $$1); n[$$1]++ } \
	    END { for (k in n) print n[k], k }' tests/e2e/data/perf_lines.txt

BENCHMARKS+=	bench-idle
bench-idle: products tests/programs/split
	@${BENCH_PYTHON} tests/bench/idle_cost.py

BENCHMARKS+=	bench-fairness
bench-fairness: products tests/bench/flood
	@${BENCH_PYTHON} tests/bench/fairness.py ${FLOODS}

bench:
	@sh mk/packages.sh ${CHECK_PACKAGES} bench
	@${SUBMAKE} test-programs
	@failed=0; for name in ${BENCHMARKS}; do \
	    printf '\n%s\n' $$name; ${MAKE} -s $$name || failed=1; \
	done; exit $$failed

.PHONY: bench ${BENCHMARKS}

groups:
  - name: pmcd-recording
    rules:
      - record: session:pmcd_instructions_per_cycle:rate5m
        expr: >
          sum without (event, cpu) (rate(pmcd_events_total{event="instructions"}[5m]))
          / sum without (event, cpu) (rate(pmcd_events_total{event="cycles"}[5m]))
      - record: event:pmcd_measured_ratio:rate5m
        expr: >
          sum without (cpu) (rate(pmcd_event_running_seconds_total[5m]))
          / sum without (cpu) (rate(pmcd_event_enabled_seconds_total[5m]))

  - name: pmcd-alerts
    rules:
      - alert: PmcdDown
        expr: pmcd_up == 0 or up{job="pmcd"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "pmcd or its exporter on {{ $labels.instance }} does not answer"
      - alert: PmcdRestarting
        expr: changes(pmcd_start_time_seconds[30m]) > 3
        labels:
          severity: warning
        annotations:
          summary: "pmcd on {{ $labels.instance }} keeps restarting; see its log"
      - alert: PmcdCannotSave
        expr: pmcd_unsaved_sessions > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "pmcd on {{ $labels.instance }} cannot write to its state-dir; is the disk full?"
      - alert: PmcdConfigRefused
        expr: pmcd_config_refused == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "pmcd on {{ $labels.instance }} runs on an old configuration; pmcd -n shows the mistake"
      # Standing sessions open no more cgroups from 0.625 on.
      - alert: PmcdDescriptorsRunningOut
        expr: pmcd_descriptors / pmcd_max_descriptors > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            pmcd on {{ $labels.instance }} uses {{ $value | humanizePercentage }} of its descriptors;
            raise LimitNOFILE=, or count fewer events or cgroups
      - alert: PmcdCgroupsNotCounted
        expr: pmcd_session_cgroups_failed > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            session {{ $labels.session }} on {{ $labels.instance }} cannot count {{ $value }} cgroups;
            "pmcctl read {{ $labels.owner }}/{{ $labels.session }}" says why
      - alert: PmcdPatternMatchesNothing
        expr: max_over_time(pmcd_session_cgroups_matched[1h]) == 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "no cgroup matches session {{ $labels.session }} on {{ $labels.instance }}; check its patterns"
      - alert: PmcdEventBarelyMeasured
        expr: event:pmcd_measured_ratio:rate5m < 0.1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.event }} on {{ $labels.instance }} is on a counter under a tenth of the time;
            "pmcctl counters" shows what it shares with

# promtool test rules alerts_test.yml
# A sample is a minute. Each check lists ALL the alerts that fire at its time, so the other series show what must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: nodes that cannot be scraped, or were never discovered
    interval: 1m
    input_series:
      - {series: 'up{cluster="c", zone="z", role="lobby", instance="lobby-1", job="muster"}', values: 0+0x130}
      - {series: 'up{cluster="c", zone="z", role="lobby", instance="lobby-2", job="muster"}', values: 1 0 1+0x128}
      - {series: 'muster_cluster_nodes{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: 3+0x130}
    promql_expr_test:
      - expr: &firing 'sum without (alertstate, severity, job) (ALERTS{alertstate="firing"})'
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="MusterNodeDown", cluster="c", zone="z", role="lobby", instance="lobby-1"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="MusterNodeDown", cluster="c", zone="z", role="lobby", instance="lobby-1"}', value: 1}
          - {labels: '{alertname="MusterNodesUnscraped", cluster="c"}', value: 1}

  - name: no targets at all
    interval: 1m
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="MusterNoTargets"}', value: 1}

  - name: a role crashes, another drains, and a third is replaced in time
    interval: 1m
    input_series:
      - &scraped {series: 'up{job="muster"}', values: 1+0x130}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="login", instance="login-1"}', values: 0+0x5 stale}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="playermgr", instance="playermgr-1"}', values: 0+0x5 1+0x20}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="lobby", instance="lobby-1"}', values: 0+0x5 stale}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: _x5 0+0x20}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="battle", instance="battle-1"}', values: 0+0x5 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MusterRoleMissing", cluster="c", zone="z", role="login"}', value: 1}
          - {labels: '{alertname="MusterRoleMissing", cluster="c", zone="z", role="playermgr"}', value: 1}
          - {labels: '{alertname="MusterNoWorker", cluster="c", zone="z"}', value: 1}

  - name: a pool that has scaled to zero misses no worker
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_node_draining{cluster="c", zone="z", role="battle", instance="battle-1"}', values: 0+0x5 stale}
      - {series: 'muster_scaling_wanted_workers{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="p"}', values: 0+0x15 1+0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="MusterNoWorker", cluster="c", zone="z"}', value: 1}

  - name: only a node that is unready for no known reason is reported as such
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_node_ready{cluster="c", zone="z", role="lobby", instance="lobby-1"}', values: 0+0x130}
      - {series: 'muster_node_ready{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: 0+0x130}
      - {series: 'muster_node_ready{cluster="c", zone="z", role="lobby", instance="lobby-3"}', values: 0+0x130}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="lobby", instance="lobby-1"}', values: 0+0x130}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: 1+0x130}
      - {series: 'muster_node_ability{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: 4+0x130}
      - {series: 'muster_store_up{cluster="c", zone="z", role="lobby", instance="lobby-1", store="redis"}', values: 1+0x130}
      - {series: 'muster_store_up{cluster="c", zone="z", role="lobby", instance="lobby-3", store="redis"}', values: 0+0x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="MusterNodeNotReady", cluster="c", zone="z", role="lobby", instance="lobby-1"}', value: 1}
          - {labels: '{alertname="MusterDrainStuck", cluster="c", zone="z", role="lobby", instance="lobby-2"}', value: 1}
          - {labels: '{alertname="MusterStoreUnreachable", cluster="c", zone="z", role="lobby", instance="lobby-3", store="redis"}', value: 1}

  - name: a draining node's capacity is no room
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_node_ability{cluster="c", zone="z", role="lobby", instance="lobby-1"}', values: 85+0x130}
      - {series: 'muster_node_ability{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: 0+0x130}
      - {series: 'muster_node_capacity{cluster="c", zone="z", role="lobby", instance="lobby-1"}', values: 100+0x130}
      - {series: 'muster_node_capacity{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: 100+0x130}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="lobby", instance="lobby-1"}', values: 0+0x130}
      - {series: 'muster_node_draining{cluster="c", zone="z", role="lobby", instance="lobby-2"}', values: 0+0x19 1+0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="MusterRoleNearlyFull", cluster="c", zone="z", role="lobby"}', value: 1}

  - name: an upgrade that stopped half way, and too many sockets
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_node_info{cluster="c", zone="z", role="lobby", instance="lobby-1", build="v1"}', values: 1+0x130}
      - {series: 'muster_node_info{cluster="c", zone="z", role="lobby", instance="lobby-2", build="v2"}', values: 1+0x130}
      - {series: 'muster_node_info{cluster="c", zone="z", role="login", instance="login-1", build="v1"}', values: 1+0x130}
      - {series: 'muster_node_info{cluster="c", zone="z", role="login", instance="login-2", build="v1"}', values: 1+0x130}
      - {series: 'process_open_fds{cluster="c", zone="z", role="login", instance="login-1", job="muster"}', values: 700+0x100 900+0x30}
      - {series: 'process_max_fds{cluster="c", zone="z", role="login", instance="login-1", job="muster"}', values: 1000+0x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 100m, exp_samples: []}
      - expr: *firing
        eval_time: 121m
        exp_samples:
          - {labels: '{alertname="MusterMixedBuilds", cluster="c", zone="z", role="lobby"}', value: 1}
          - {labels: '{alertname="MusterOutOfFiles", cluster="c", zone="z", role="login", instance="login-1"}', value: 1}

  - name: one shard is down for all, another is slow, and a third is cut off from one node
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_store_up{cluster="c", zone="z", role="lobby", instance="lobby-1", store="mysql", shard="0"}', values: 0+0x130}
      - {series: 'muster_store_up{cluster="c", zone="z", role="lobby", instance="lobby-2", store="mysql", shard="0"}', values: 0+0x130}
      - {series: 'muster_store_up{cluster="c", zone="z", role="lobby", instance="lobby-1", store="mysql", shard="2"}', values: 0+0x130}
      - {series: 'muster_store_up{cluster="c", zone="z", role="lobby", instance="lobby-2", store="mysql", shard="2"}', values: 1+0x130}
      - {series: 'muster_mysql_wait_seconds_total{cluster="c", zone="z", role="lobby", instance="lobby-1", shard="1"}', values: 0+120x130}
      - {series: 'muster_mysql_wait_seconds_total{cluster="c", zone="z", role="lobby", instance="lobby-2", shard="1"}', values: 0+6x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MusterStoreDown", cluster="c", store="mysql", shard="0"}', value: 1}
          - {labels: '{alertname="MusterStoreUnreachable", cluster="c", zone="z", role="lobby", instance="lobby-1", store="mysql", shard="2"}', value: 1}
          - {labels: '{alertname="MusterMySQLSaturated", cluster="c", zone="z", role="lobby", instance="lobby-1", shard="1"}', value: 1}

  - name: failures count and refusals do not; the admin API may be slow
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_requests_total{cluster="c", zone="z", role="login", instance="login-1", outcome="ok"}', values: 0+90x130}
      - {series: 'muster_requests_total{cluster="c", zone="z", role="login", instance="login-1", outcome="failed"}', values: 0+10x130}
      - {series: 'muster_requests_total{cluster="c", zone="z", role="lobby", instance="lobby-1", outcome="refused"}', values: 0+99x130}
      - {series: 'muster_requests_total{cluster="c", zone="z", role="lobby", instance="lobby-1", outcome="failed"}', values: 0+1x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="lobby", instance="lobby-1", le="1"}', values: 0+90x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="lobby", instance="lobby-1", le="2.5"}', values: 0+100x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="lobby", instance="lobby-1", le="+Inf"}', values: 0+100x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="login", instance="login-1", le="1"}', values: 0+100x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="login", instance="login-1", le="2.5"}', values: 0+100x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="login", instance="login-1", le="+Inf"}', values: 0+100x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", le="1"}', values: 0+0x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", le="2.5"}', values: 0+100x130}
      - {series: 'muster_request_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", le="+Inf"}', values: 0+100x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="MusterRequestsFailing", cluster="c", zone="z", role="login"}', value: 1}
          - {labels: '{alertname="MusterRequestsSlow", cluster="c", zone="z", role="lobby"}', value: 1}

  - name: matches come late or not at all
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_queue_wait_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="arena", le="32"}', values: 0+50x130}
      - {series: 'muster_queue_wait_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="arena", le="128"}', values: 0+100x130}
      - {series: 'muster_queue_wait_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="arena", le="+Inf"}', values: 0+100x130}
      - {series: 'muster_queue_wait_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="duel", le="32"}', values: 0+95x130}
      - {series: 'muster_queue_wait_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="duel", le="128"}', values: 0+100x130}
      - {series: 'muster_queue_wait_seconds_bucket{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="duel", le="+Inf"}', values: 0+100x130}
      - {series: 'muster_queue_tickets_total{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="duel", outcome="no_worker"}', values: 0+0x10 1+0x119}
      - {series: 'muster_queue_tickets_total{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", mode="duel", outcome="cancelled"}', values: 0+5x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="MusterMatchesNotStarting", cluster="c", zone="z", mode="duel", outcome="no_worker"}', value: 1}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="MusterMatchesSlow", cluster="c", zone="z", mode="arena"}', value: 1}

  - name: one worker struggles
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_battle_ticks_total{cluster="c", zone="z", role="battle", instance="battle-1"}', values: 0+1200x130}
      - {series: 'muster_battle_late_ticks_total{cluster="c", zone="z", role="battle", instance="battle-1"}', values: 0+120x130}
      - {series: 'muster_battle_ticks_total{cluster="c", zone="z", role="battle", instance="battle-2"}', values: 0+1200x130}
      - {series: 'muster_battle_late_ticks_total{cluster="c", zone="z", role="battle", instance="battle-2"}', values: 0+12x130}
      - {series: 'muster_battle_checkpoints_total{cluster="c", zone="z", role="battle", instance="battle-1", outcome="missed"}', values: 0+3x130}
      - {series: 'muster_battle_checkpoints_total{cluster="c", zone="z", role="battle", instance="battle-2", outcome="missed"}', values: 0+0x10 1+0x119}
      - {series: 'muster_battles_ended_total{cluster="c", zone="z", role="battle", instance="battle-1", mode="duel", ending="lost"}', values: 0+0x10 1+0x119}
      - {series: 'muster_battles_ended_total{cluster="c", zone="z", role="battle", instance="battle-1", mode="duel", ending="finished"}', values: 0+9x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="MusterTicksLate", cluster="c", instance="battle-1"}', value: 1}
          - {labels: '{alertname="MusterCheckpointsMissed", cluster="c", instance="battle-1"}', value: 1}
          - {labels: '{alertname="MusterBattlesLost", cluster="c", mode="duel", ending="lost"}', value: 1}

  - name: actors in trouble; one burst of dead letters is none
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_actor_fullest_mailbox_ratio{cluster="c", zone="z", role="lobby", instance="lobby-1", kind="guild"}', values: 0.6+0x130}
      - {series: 'muster_actor_fullest_mailbox_ratio{cluster="c", zone="z", role="lobby", instance="lobby-1", kind="chat"}', values: 0.1+0x130}
      - {series: 'muster_actor_panics_total{cluster="c", zone="z", role="lobby", instance="lobby-1", kind="guild"}', values: 0+0x10 1+0x119}
      - {series: 'muster_actor_stuck_total{cluster="c", zone="z", role="lobby", instance="lobby-1", kind="chat"}', values: 0+0x10 1+0x119}
      - {series: 'muster_actor_dead_letters_total{cluster="c", zone="z", role="lobby", instance="lobby-1", cause="mailbox_full"}', values: 0+2x130}
      - {series: 'muster_actor_dead_letters_total{cluster="c", zone="z", role="lobby", instance="lobby-1", cause="unavailable"}', values: 0+0x10 1+0x119}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="MusterMailboxFilling", cluster="c", zone="z", role="lobby", instance="lobby-1", kind="guild"}', value: 1}
          - {labels: '{alertname="MusterHandlerPanics", cluster="c", instance="lobby-1", kind="guild"}', value: 1}
          - {labels: '{alertname="MusterHandlerStuck", cluster="c", instance="lobby-1", kind="chat"}', value: 1}
          - {labels: '{alertname="MusterDeadLetters", cluster="c", cause="mailbox_full"}', value: 1}

  - name: a stream in trouble, beside one with too few attempts to judge
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_stream_instance_failures_total{cluster="c", zone="z", role="battle", instance="battle-1", app="a"}', values: 0+1x130}
      - {series: 'muster_stream_instance_failures_total{cluster="c", zone="z", role="battle", instance="battle-1", app="b"}', values: 0+0x10 1+0x119}
      - {series: 'muster_entrance_waiting{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", app="a"}', values: 4+0x130}
      - {series: 'muster_entrance_waiting{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", app="b"}', values: 0+0x130}
      - {series: 'muster_stream_webrtc_total{cluster="c", zone="z", role="battle", instance="battle-1", app="a", outcome="connected"}', values: 0+2x130}
      - {series: 'muster_stream_webrtc_total{cluster="c", zone="z", role="battle", instance="battle-1", app="a", outcome="failed"}', values: 0+1x130}
      - {series: 'muster_stream_webrtc_total{cluster="c", zone="z", role="battle", instance="battle-1", app="b", outcome="failed"}', values: 0+0x10 1+0x119}
      - {series: 'muster_stream_loss_ratio_sum{cluster="c", zone="z", role="battle", instance="battle-1", app="a"}', values: 0+1x130}
      - {series: 'muster_stream_loss_ratio_count{cluster="c", zone="z", role="battle", instance="battle-1", app="a"}', values: 0+12x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="MusterInstancesFailing", cluster="c", zone="z", role="battle", instance="battle-1", app="a"}', value: 1}
          - {labels: '{alertname="MusterViewersWaiting", cluster="c", zone="z", app="a"}', value: 1}
          - {labels: '{alertname="MusterWebRTCFailing", cluster="c", zone="z", app="a"}', value: 1}
          - {labels: '{alertname="MusterStreamLoss", cluster="c", zone="z", role="battle", instance="battle-1", app="a"}', value: 1}

  - name: GPUs
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_gpu_query_ok{cluster="c", zone="z", role="battle", instance="battle-1"}', values: 1+0x130}
      - {series: 'muster_gpu_query_ok{cluster="c", zone="z", role="battle", instance="battle-2"}', values: 0+0x130}
      - {series: 'muster_gpu_faulty{cluster="c", zone="z", role="battle", instance="battle-1", gpu="0"}', values: 0+0x130}
      - {series: 'muster_gpu_faulty{cluster="c", zone="z", role="battle", instance="battle-1", gpu="1"}', values: 1+0x130}
      - {series: 'muster_gpu_memory_used_bytes{cluster="c", zone="z", role="battle", instance="battle-1", gpu="0"}', values: 98+0x130}
      - {series: 'muster_gpu_memory_size_bytes{cluster="c", zone="z", role="battle", instance="battle-1", gpu="0"}', values: 100+0x130}
      - {series: 'muster_gpu_encoder_utilization_ratio{cluster="c", zone="z", role="battle", instance="battle-1", gpu="0"}', values: 0.95+0x130}
      - {series: 'muster_gpu_encoder_utilization_ratio{cluster="c", zone="z", role="battle", instance="battle-1", gpu="1"}', values: 0.5+0x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="MusterGPUQueryFailing", cluster="c", zone="z", role="battle", instance="battle-2"}', value: 1}
          - {labels: '{alertname="MusterGPUFaulty", cluster="c", zone="z", role="battle", instance="battle-1", gpu="1"}', value: 1}
          - {labels: '{alertname="MusterGPUMemoryFull", cluster="c", zone="z", role="battle", instance="battle-1", gpu="0"}', value: 1}
          - {labels: '{alertname="MusterGPUEncoderBusy", cluster="c", zone="z", role="battle", instance="battle-1", gpu="0"}', value: 1}

  - name: scaling, which two BattleMgrs report
    interval: 1m
    input_series:
      - *scraped
      - {series: 'muster_scaling_driver_failures{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="p"}', values: 3+0x130}
      - {series: 'muster_scaling_driver_failures{cluster="c", zone="z", role="battlemgr", instance="battlemgr-2", pool="p"}', values: 3+0x130}
      - {series: 'muster_scaling_workers{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="p", state="starting"}', values: 1+0x130}
      - {series: 'muster_scaling_workers{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="q", state="serving"}', values: 4+0x130}
      - {series: 'muster_scaling_needed_workers{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="p"}', values: 6+0x130}
      - {series: 'muster_scaling_max_workers{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="p"}', values: 4+0x130}
      - {series: 'muster_scaling_needed_workers{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="q"}', values: 4+0x130}
      - {series: 'muster_scaling_max_workers{cluster="c", zone="z", role="battlemgr", instance="battlemgr-1", pool="q"}', values: 4+0x130}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="MusterScalingFailing", cluster="c", zone="z", pool="p"}', value: 1}
          - {labels: '{alertname="MusterWorkersNotStarting", cluster="c", zone="z", pool="p"}', value: 1}
          - {labels: '{alertname="MusterScalingAtMaximum", cluster="c", zone="z", pool="p"}', value: 1}

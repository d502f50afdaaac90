# Alerts for a Muster cluster. "critical" means that players are turned away now.
# They need the target labels job="muster", cluster, zone, role and instance, as prometheus.yml gives them.
groups:
  - name: muster-nodes
    rules:
      - alert: MusterNoTargets
        expr: absent(up{job="muster"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows no Muster node, so no other alert can fire.
          description: Check that a BattleMgr runs and that GET /v1/discovery on its admin port takes the token in admin-token.
      - alert: MusterNodeDown
        expr: up{job="muster"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: If `muster status` lists it, Prometheus cannot reach its node.ops_port. If not, the list of targets is stale; check BattleMgr and the token.
      - alert: MusterNodesUnscraped
        expr: max by (cluster) (muster_cluster_nodes) > count by (cluster) (up{job="muster"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has {{ $value }} nodes, and Prometheus knows fewer."
          description: Prometheus keeps its last list when discovery fails. A token derived from cluster.secret changes with it; write admin-token again.
      # A crashed node leaves the targets, so `up` cannot tell. These two remember a role for six hours.
      - alert: MusterRoleMissing
        expr: |
          count by (cluster, zone, role) (max_over_time(muster_node_draining{role!="battle"}[6h]))
          unless count by (cluster, zone, role) (muster_node_draining == 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.role }} serves in {{ $labels.cluster }}/{{ $labels.zone }}."
          description: All have stopped or are draining. Start one with `muster run {{ $labels.role }}`, and read the last one's log.
      - alert: MusterNoWorker
        expr: |
          count by (cluster, zone) (max_over_time(muster_node_draining{role="battle"}[6h]))
          unless count by (cluster, zone) (muster_node_draining{role="battle"} == 0)
          unless max by (cluster, zone) (muster_scaling_wanted_workers) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No Battle worker serves in {{ $labels.cluster }}/{{ $labels.zone }}."
          description: No battle or stream can start. Start a worker, or see in the console what the scaling driver says.
      - alert: MusterNodeNotReady
        expr: |
          muster_node_ready == 0
          unless on (cluster, instance) muster_node_draining == 1
          unless on (cluster, instance) muster_store_up{store=~"zookeeper|redis"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reaches its stores, and yet is not ready."
          description: Its /readyz says why. The actor directory may be waiting for a node that cannot reach Redis, or Redis may be refusing writes.
      - alert: MusterDrainStuck
        expr: muster_node_ability > 0 and on (cluster, instance) muster_node_draining == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has drained for 30 minutes and still has a load of {{ $value }}."
          description: Its work has nowhere to go, or is a stream, which cannot move. Start another node of its role and build.
      - alert: MusterRoleNearlyFull
        expr: |
          sum by (cluster, zone, role) (muster_node_ability)
          / sum by (cluster, zone, role) (muster_node_capacity and on (cluster, instance) muster_node_draining == 0) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} nodes of {{ $labels.zone }} are {{ $value | humanizePercentage }} full."
          description: At their capacity, players are told `full`. Add a node, or raise {{ $labels.role }}.capacity if the machines have room.
      - alert: MusterMixedBuilds
        expr: count by (cluster, zone, role) (count by (cluster, zone, role, build) (muster_node_info)) > 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} nodes of {{ $labels.zone }} have run {{ $value }} builds for two hours."
          description: An upgrade may have stopped half way. muster_node_info shows each node's build.
      - alert: MusterOutOfFiles
        expr: process_open_fds{job="muster"} / process_max_fds{job="muster"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors."
          description: Each client takes one. Raise the hard limit (LimitNOFILE in a systemd unit) above the node's capacity.

  - name: muster-stores
    rules:
      - alert: MusterStoreDown
        expr: max by (cluster, store, shard) (muster_store_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.cluster }} reaches {{ $labels.store }}{{ with $labels.shard }} shard {{ . }}{{ end }}."
          description: Running battles play on, but sign-ins fail. `muster doctor` names the address and the error. Nodes reconnect by themselves; do not restart them.
      - alert: MusterStoreUnreachable
        expr: muster_store_up == 0 and on (cluster, store, shard) muster_store_up == 1
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.store }}{{ with $labels.shard }} shard {{ . }}{{ end }}, though other nodes can."
          description: Check that machine's network and settings. Its log has the error.
      - alert: MusterMySQLSaturated
        expr: rate(muster_mysql_wait_seconds_total[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, {{ $value | humanize }} calls on average wait for a connection to shard {{ $labels.shard }}."
          description: The database is slow or the node is too busy. Look at its slow queries and disk, then add a node or a shard.

  - name: muster-players
    rules:
      - alert: MusterRequestsFailing
        expr: |
          sum by (cluster, zone, role) (rate(muster_requests_total{outcome="failed"}[5m]))
          / sum by (cluster, zone, role) (rate(muster_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.role }} fail in {{ $labels.zone }}."
          description: These are the cluster's faults, not refusals. The nodes log the cause as "request failed", and `muster doctor` checks each step.
      - alert: MusterRequestsSlow
        expr: histogram_quantile(0.99, sum by (cluster, zone, role, le) (rate(muster_request_seconds_bucket{role=~"login|lobby"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One request in a hundred to {{ $labels.role }} takes over {{ $value | humanizeDuration }} in {{ $labels.zone }}."
          description: The dashboard shows which requests. Compare the stores' answer times, the mailboxes and the nodes' CPU.
      - alert: MusterMatchesSlow
        expr: histogram_quantile(0.9, sum by (cluster, zone, mode, le) (rate(muster_queue_wait_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One ticket in ten for {{ $labels.mode }} waits over {{ $value | humanizeDuration }} in {{ $labels.zone }}."
          description: The workers are full, or the mode's rules are too strict for the players who are online.
      - alert: MusterMatchesNotStarting
        expr: sum by (cluster, zone, mode, outcome) (increase(muster_queue_tickets_total{outcome=~"no_worker|failed"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Matched players of {{ $labels.mode }} got no battle in {{ $labels.zone }} ({{ $labels.outcome }})."
          description: For no_worker, add a worker that has this mode. For failed, the workers' logs say why the battle did not start.
      - alert: MusterTicksLate
        expr: |
          sum by (cluster, instance) (rate(muster_battle_late_ticks_total[5m]))
          / sum by (cluster, instance) (rate(muster_battle_ticks_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the ticks on {{ $labels.instance }} overrun."
          description: Players feel this as stutter. Lower battle.capacity or give the worker more CPU; /debug/pprof/profile shows where it goes.
      - alert: MusterBattlesLost
        expr: sum by (cluster, mode, ending) (increase(muster_battles_ended_total{ending=~"fault|lost"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Battles of {{ $labels.mode }} ended as {{ $labels.ending }}."
          description: A fault is a bug in the mode or its dedicated server, and the worker's log has it. A lost battle could not be restored, and muster_battle_restores_total says why.
      - alert: MusterCheckpointsMissed
        expr: sum by (cluster, instance) (increase(muster_battle_checkpoints_total{outcome="missed"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps missing checkpoints."
          description: If it died, its battles would go far back or be lost. Check the memory and the speed of the Redis that holds them.

  - name: muster-actors
    rules:
      - alert: MusterMailboxFilling
        expr: muster_actor_fullest_mailbox_ratio > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} mailbox on {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          description: One actor gets more than it can handle. Once its mailbox is full, senders wait or get mailbox_full.
      - alert: MusterHandlerPanics
        expr: sum by (cluster, instance, kind) (increase(muster_actor_panics_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A handler of {{ $labels.kind }} panicked on {{ $labels.instance }}."
          description: The node goes on. Its log has the message and the stack.
      - alert: MusterHandlerStuck
        expr: sum by (cluster, instance, kind) (increase(muster_actor_stuck_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A handler of {{ $labels.kind }} ran for over 5 s on {{ $labels.instance }}."
          description: The log names the actor as "handler is stuck", and /debug/pprof/goroutine?debug=2 shows what it waits for.
      - alert: MusterDeadLetters
        expr: sum by (cluster, cause) (increase(muster_actor_dead_letters_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Messages between actors keep being lost ({{ $labels.cause }})."
          description: A crash causes one burst, but this lasts. The logs name the receivers as "dead letter"; check that nodes reach each other's node.port.

  - name: muster-streams
    rules:
      - alert: MusterInstancesFailing
        expr: increase(muster_stream_instance_failures_total[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Instances of {{ $labels.app }} keep failing on {{ $labels.instance }}."
          description: The worker's log has the reason as "instance failed", and the engine's own output.
      - alert: MusterViewersWaiting
        expr: max by (cluster, zone, app) (muster_entrance_waiting) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The queue for {{ $labels.app }} has not been empty for 15 minutes; {{ $value }} wait now."
          description: Add a worker, or give the app more slots if its GPUs have room.
      - alert: MusterWebRTCFailing
        expr: |
          sum by (cluster, zone, app) (increase(muster_stream_webrtc_total{outcome="failed"}[15m]))
          / (sum by (cluster, zone, app) (increase(muster_stream_webrtc_total{outcome=~"connected|failed"}[15m])) >= 10) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts to watch {{ $labels.app }} get no video."
          description: Signalling works but media finds no route. Check the workers' UDP ports and the TURN server, which `muster doctor` tries.
      - alert: MusterStreamLoss
        expr: rate(muster_stream_loss_ratio_sum[5m]) / rate(muster_stream_loss_ratio_count[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Viewers of {{ $labels.app }} on {{ $labels.instance }} lose {{ $value | humanizePercentage }} of the video's packets."
          description: With several viewers, suspect that machine's uplink or the TURN server. Lower the engine's bitrate, or the slots.
      - alert: MusterGPUQueryFailing
        expr: muster_gpu_query_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "nvidia-smi fails or hangs on {{ $labels.instance }}."
          description: Run it there by hand. If the driver is broken, engines cannot start either, so drain the worker.
      - alert: MusterGPUFaulty
        expr: muster_gpu_faulty == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} is lost or needs a reset."
          description: Drain the worker, and reset the card or restart the machine.
      - alert: MusterGPUMemoryFull
        expr: muster_gpu_memory_used_bytes / muster_gpu_memory_size_bytes > 0.95
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The memory of GPU {{ $labels.gpu }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          description: The next instance on it may fail to start. Give the card fewer slots.
      - alert: MusterGPUEncoderBusy
        expr: avg_over_time(muster_gpu_encoder_utilization_ratio[5m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The encoder of GPU {{ $labels.gpu }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} busy."
          description: Its streams will drop frames. Lower their resolution or frame rate, or give the card fewer slots.

  - name: muster-scaling
    rules:
      - alert: MusterScalingFailing
        expr: max by (cluster, zone, pool) (muster_scaling_driver_failures) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The scaling driver of pool {{ $labels.pool }} has failed {{ $value }} times in a row."
          description: Workers are neither added nor removed. The console and BattleMgr's log show the driver's error.
      - alert: MusterWorkersNotStarting
        expr: max by (cluster, zone, pool) (muster_scaling_workers{state="starting"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} has been waiting for workers for 15 minutes."
          description: They were asked for and have not registered. Look for pending pods, a quota, or a worker that exits as it starts.
      - alert: MusterScalingAtMaximum
        expr: max by (cluster, zone, pool) (muster_scaling_needed_workers) > max by (cluster, zone, pool) (muster_scaling_max_workers)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} needs {{ $value }} workers, more than it may have."
          description: Players will wait for room. Raise scaling.pools.{{ $labels.pool }}.max.

# Scrapes every node of one cluster. Put the admin token beside this file, and name your BattleMgr below:
#   (umask 077; muster token --config cluster.yaml > admin-token)
#   prometheus --config.file=prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: muster
    honor_labels: true # muster_node_* state their role themselves
    http_sd_configs:
      # Any BattleMgr lists the whole cluster. Repeat this entry for a second one, or for another cluster.
      - url: http://battlemgr:7190/v1/discovery
        refresh_interval: 15s
        authorization:
          type: Bearer # which older versions do not assume here
          credentials_file: admin-token

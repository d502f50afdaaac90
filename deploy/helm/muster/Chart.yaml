apiVersion: v2
name: muster
description: One zone of a Muster game-server cluster, on your ZooKeeper, Redis and MySQL
type: application
version: 0.1.0
# Sidecars that outlive a drain, and the sleep before a stop.
kubeVersion: ">=1.30.0-0"

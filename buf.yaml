version: v2
modules:
  - path: proto
  - path: examples/transfer/proto
  - path: internal/actorsys/proto
  - path: examples/arena/proto
  - path: examples/switch/proto
  - path: game/battle/internal/proto
  - path: internal/e2e/lobby/proto
  - path: tools/chaos/internal/proto
lint:
  use: [STANDARD]
  # Open Match's clients depend on its own names.
  ignore: [proto/openmatch]

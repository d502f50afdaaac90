version: v2
modules:
  - path: proto
  - path: examples/arena/proto
  - path: game/battle/internal/proto
lint:
  use: [STANDARD]

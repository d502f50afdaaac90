# A mode on dedicated servers, from settings alone. From the repository's root:
#
#   make build && go build -o bin/guess-server ./examples/dedicated/server
#   bin/muster dev --config examples/dedicated/muster.yaml
#   bin/muster bots --players 2 --mode guess
modes:
  guess:
    time_limit: 5m
    server:
      command: [bin/guess-server, "-bind={bind}", "-port={port}"]
      teams: [1, 1]
      slots: 4

# A schema with a dot in its name is a protobuf message, which openapi.go describes from its descriptor.
openapi: 3.0.3
info:
  title: Muster admin API
  version: "1"
  description: >-
    Served on `admin.port` of every BattleMgr, each of which answers for the whole cluster. `muster token` prints the token.
    Answers may gain fields. In the schemas with dotted names, numbers of 64 bits are strings. A list that is gathered from
    many nodes names those that did not answer under `silent`. While `next` is not empty, pass it as `cursor` for more.
security: [{token: []}]
tags: [{name: Cluster}, {name: Battles}, {name: Queues}, {name: Streams}, {name: Actors}, {name: Players}, {name: Tasks}, {name: Health}]

paths:
  /v1/cluster:
    get:
      tags: [Cluster]
      operationId: getCluster
      summary: The cluster's name, and the BattleMgr that answers
      responses:
        "200": {description: The cluster, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/nodes:
    get:
      tags: [Cluster]
      operationId: listNodes
      summary: Every node, by role
      responses:
        "200": {description: The nodes, content: {application/json: {schema: {$ref: "#/components/schemas/Nodes"}}}}
        default: *error
  /v1/nodes/{id}/drain:
    post:
      tags: [Cluster]
      operationId: drainNode
      summary: Empty a node
      description: Repeat it to follow the drain. The node stays listed as draining until its process is stopped.
      parameters: [&id {name: id, in: path, required: true, schema: {type: string}}, &operator {$ref: "#/components/parameters/Operator"}]
      responses:
        "200": {description: It is empty, content: &drain {application/json: {schema: {$ref: "#/components/schemas/node.v1.NodeDrain"}}}}
        "202": {description: It is draining, content: *drain}
        default: *error
  /v1/history:
    get:
      tags: [Cluster]
      operationId: getHistory
      summary: The load that this BattleMgr has seen, for an hour by role and for five minutes by node
      responses:
        "200": {description: The samples, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: *error
  /v1/scaling:
    get:
      tags: [Cluster]
      operationId: getScaling
      summary: The wanted and the present workers of each pool, and how its driver fares
      responses:
        "200": {description: The pools of all zones, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.Scaling"}}}}
        default: *error
  /v1/discovery:
    get:
      tags: [Cluster]
      operationId: discoverTargets
      summary: Where each node's metrics are, as Prometheus's HTTP service discovery takes it
      responses:
        "200": {description: One group for each node, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TargetGroup"}}}}}
        default: *error
  /v1/timelines/{id}:
    get:
      tags: [Cluster]
      operationId: getTimeline
      summary: What all nodes have recorded of a player, a session or a battle, as `muster trace` prints it
      parameters: [*id]
      responses:
        "200": {description: The timeline, content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}}
        default: *error
  /v1/routes:
    get:
      tags: [Cluster]
      operationId: listRoutes
      summary: The routes that this build serves under /v1/
      responses:
        "200":
          description: Each is a method and a path
          content: {application/json: {schema: {type: object, required: [routes], properties: {routes: &strings {type: array, items: {type: string}}}}}}
        default: *error
  /v1/openapi.json:
    get:
      tags: [Cluster]
      operationId: getOpenAPI
      summary: This document
      responses:
        "200": {description: The document, content: {application/json: {schema: {type: object}}}}
        default: *error

  /v1/battles:
    get:
      tags: [Battles]
      operationId: listBattles
      summary: The running battles, by id
      description: >-
        `state` is joining, running, ending or streaming; or busy, when the battle did not get between two turns within a second.
        `players` holds the first 16 of `roster`.
      parameters:
        - {name: q, in: query, description: "A part of the id or the mode, or of a player's id or name", schema: &text {type: string, maxLength: 256}}
        - &node {name: node, in: query, description: Only on the node with this id, schema: *text}
        - &cursor {$ref: "#/components/parameters/Cursor"}
        - &limit {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.Battles"}}}}
        default: *error

  /v1/queues:
    get:
      tags: [Queues]
      operationId: listQueues
      summary: The queue of every mode in every zone, without tickets
      responses:
        "200":
          description: The queues
          content:
            application/json:
              schema:
                type: object
                required: [queues]
                properties:
                  queues: {type: array, items: {oneOf: [&queue {$ref: "#/components/schemas/node.v1.QueueReport"}, {$ref: "#/components/schemas/SilentQueue"}]}}
        default: *error
  /v1/queues/{mode}:
    get:
      tags: [Queues]
      operationId: getQueue
      summary: One queue with its tickets, longest waiting first
      parameters:
        - &mode {name: mode, in: path, required: true, schema: {type: string}}
        - &inZone {name: zone, in: query, description: By default that of this BattleMgr, schema: {type: string}}
        - &offset {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 1000, default: 100}}
      responses:
        "200": {description: The queue, content: {application/json: {schema: *queue}}}
        default: *error
  /v1/queues/{mode}/tickets/{ticket}:
    get:
      tags: [Queues]
      operationId: explainTicket
      summary: Why a ticket waits
      parameters: [*mode, {name: ticket, in: path, required: true, description: Its id or that of one of its players, schema: {type: string}}, *inZone]
      responses:
        "200": {description: The ticket, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.TicketReport"}}}}
        default: *error
  /v1/queues/{mode}/rules:
    parameters: [*mode]
    get:
      tags: [Queues]
      operationId: getRules
      summary: The mode's match rules
      responses: &rules
        "200": {description: The rules that hold now, content: {application/json: {schema: {$ref: "#/components/schemas/RulesVersion"}}}}
        default: *error
    put:
      tags: [Queues]
      operationId: publishRules
      summary: Replace the rules on every BattleMgr
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Rules"}}}}
      responses: *rules
    delete:
      tags: [Queues]
      operationId: withdrawRules
      summary: Go back to the rules of the configuration
      responses: *rules

  /v1/instances:
    get:
      tags: [Streams]
      operationId: listInstances
      summary: The stream instances, dedicated servers and GPUs of each worker
      description: >-
        `limit` counts workers, and `counts` covers those of all pages. `state` is cold, starting, idle, connecting, active, draining or
        unhealthy. A GPU's figures are what the worker has given out of its budget; a limit of 0 is none.
      parameters: [*cursor, *limit]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.Instances"}}}}
        default: *error
  /v1/hosts:
    get:
      tags: [Streams]
      operationId: listHosts
      summary: Each stream app's workers and external servers
      responses:
        "200": {description: The apps, content: {application/json: {schema: {$ref: "#/components/schemas/Apps"}}}}
        default: *error
  /v1/hosts/{app}/{host}/drain:
    parameters: [{name: app, in: path, required: true, schema: {type: string}}, {name: host, in: path, required: true, schema: {type: string}}]
    put:
      tags: [Streams]
      operationId: drainHost
      summary: Give a host no new viewers of the app
      responses: &done {"204": {description: Done}, default: *error}
    delete:
      tags: [Streams]
      operationId: resumeHost
      summary: Offer a drained host again
      responses: *done

  /v1/actors:
    get:
      tags: [Actors]
      operationId: listActors
      summary: The active actors with the fullest mailboxes, and a count of each kind
      parameters: [{name: kind, in: query, schema: *text}, {name: q, in: query, description: A part of the id, schema: *text}, *node, *limit]
      responses:
        "200": {description: The actors, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.Actors"}}}}
        default: *error
  /v1/actors/{kind}/{id}:
    get:
      tags: [Actors]
      operationId: inspectActor
      summary: An actor's state, mailbox and timers
      description: >-
        It wakes no actor: one that is not active gives 404. `state` is for people to read, with long lists cut and secrets hidden.
        `busy` says that the actor did not get between two turns within a second, so that `state` and `timers` are missing.
      parameters: [{name: kind, in: path, required: true, schema: {type: string}, example: muster.player}, *id]
      responses:
        "200": {description: The actor, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.ActorReport"}}}}
        default: *error

  /v1/players:
    get:
      tags: [Players]
      operationId: searchPlayers
      summary: Find accounts, with the Lobbies on which their players are active
      description: One call reads about 100,000 accounts at most, so a page may be empty and still have a `next`.
      parameters:
        - {name: q, in: query, description: "A part of a name in any case, or the id of an account or a player. Empty for all", schema: *text}
        - *cursor
        - *limit
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.FoundPlayers"}}}}
        default: *error
  /v1/players/{id}/export:
    get:
      tags: [Players]
      operationId: exportPlayer
      summary: All that is kept of a player, about 8 MiB at a time
      parameters: [*id, *cursor, *operator]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/muster.v1.Export"}}}}
        default: *error
  /v1/accounts:
    get:
      tags: [Players]
      operationId: findAccount
      summary: The account that has registered a name
      parameters: [{name: name, in: query, required: true, schema: {type: string}}]
      responses: &account
        "200": {description: The account, content: {application/json: {schema: {$ref: "#/components/schemas/muster.v1.Account"}}}}
        default: *error
  /v1/accounts/{id}:
    get:
      tags: [Players]
      operationId: getAccount
      summary: An account, with its zones and its ban
      parameters: [*id]
      responses: *account
  /v1/zones/{zone}/boards:
    get:
      tags: [Players]
      operationId: listBoards
      summary: A zone's boards and their seasons
      parameters: [&zone {name: zone, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: The boards, content: {application/json: {schema: {$ref: "#/components/schemas/muster.v1.Boards"}}}}
        default: *error
  /v1/zones/{zone}/boards/{board}:
    get:
      tags: [Players]
      operationId: getRanking
      summary: A board's ranking
      parameters:
        - *zone
        - {name: board, in: path, required: true, schema: {type: string}}
        - {name: season, in: query, description: By default the present one, schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0}}
        - *offset
        - {name: around, in: query, description: "A player's id, for the entries around its own", schema: {type: string}}
      responses:
        "200": {description: The ranking, content: {application/json: {schema: {$ref: "#/components/schemas/muster.v1.Ranking"}}}}
        default: *error

  /v1/tasks:
    get:
      tags: [Tasks]
      operationId: listTasks
      summary: Tasks, newest first
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [scheduled, running, done, failed, cancelled]}}
        - *cursor
        - &rows {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 200, default: 50}}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.Tasks"}}}}
        default: *error
    post:
      tags: [Tasks]
      operationId: submitTask
      summary: Announce, mail, kick, ban and the like, now or on a schedule
      description: >-
        A job has exactly one action. A player's id is ACCOUNT@ZONE, and a span of time is text such as "90s" or "7d". With an `id`
        the request is safe to repeat. It waits up to 3 s for a task that is due at once.
      parameters: [*operator]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/node.v1.Job"}
            example: {id: sorry-0131, mail: {zone: main, subject: Sorry for the outage, reward: {gold: "100"}, expires_after: 7d}}
      responses:
        "200": {description: "It is done, or was cancelled", content: &task {application/json: {schema: {$ref: "#/components/schemas/node.v1.Task"}}}}
        "202": {description: "It is stored, and scheduled or running", content: *task}
        "422": {description: It has failed; `run.error` says why, content: *task}
        default: *error
  /v1/tasks/{id}:
    parameters: [*id]
    get:
      tags: [Tasks]
      operationId: getTask
      summary: One task
      responses: &oneTask {"200": {description: The task, content: *task}, default: *error}
    delete:
      tags: [Tasks]
      operationId: cancelTask
      summary: Cancel a task; what it has done stays
      parameters: [*operator]
      responses: *oneTask
  /v1/audit:
    get:
      tags: [Tasks]
      operationId: listAudit
      summary: What operators have done, newest first
      parameters: [{name: task_id, in: query, schema: {type: string}}, {name: account, in: query, schema: {type: string}}, *cursor, *rows]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/node.v1.Audit"}}}}
        default: *error

  /healthz:
    get:
      tags: [Health]
      operationId: checkHealth
      summary: Whether the process runs
      security: []
      responses: {"200": {description: It does, content: &plain {text/plain: {schema: {type: string}}}}}
  /readyz:
    get:
      tags: [Health]
      operationId: checkReadiness
      summary: Whether every node of the process serves
      security: []
      responses: {"200": {description: They do, content: *plain}, "503": {description: Why not, content: *plain}}
  /metrics:
    get:
      tags: [Health]
      operationId: getMetrics
      summary: This BattleMgr's metrics, for Prometheus
      security: []
      responses: {"200": {description: The metrics, content: *plain}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Cursor: {name: cursor, in: query, description: The `next` of the page before, schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 50}}
    Operator: {name: Muster-Operator, in: header, description: "Your name, for the audit or the log", schema: {type: string}}
  responses:
    Error:
      description: >-
        400 for a faulty request, 401 for a missing or wrong token, 403 for a change asked for by another site's page, 404 for an unknown
        name, 409 for a conflict, 413 and 429 past a limit, and 503 when a node or a store did not answer, so that the outcome is unknown
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string, example: CODE_NOT_FOUND}
        message: {type: string, description: What happened and what to do}
        reason: &string {type: string}
        retryAfterMs: *string
    Cluster:
      type: object
      required: [name, node, zone, build]
      properties: {name: *string, node: *string, zone: *string, build: *string}
    Nodes:
      type: object
      required: [nodes]
      properties: {nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}}
    Node:
      type: object
      required: [id, role, state, pid, public_addr, ability, capacity, band, zone, ops_addr]
      properties:
        id: {type: string, description: New at every start}
        role: {type: string, description: "login, playermgr, lobby, battlemgr or battle; empty if this build cannot read the node's entry"}
        state: {type: string, description: serving or draining}
        pid: &integer {type: integer}
        public_addr: {type: string, description: Where clients dial it}
        ability: {type: integer, description: "Its load, in its role's unit"}
        capacity: *integer
        band: {type: string, enum: [unknown, low, middle, high, full]}
        zone: *string
        ops_addr: {type: string, description: Where its health and metrics are}
        tls: &boolean {type: boolean}
    History:
      type: object
      description: Each series is oldest first, and ends at `until`.
      required: [every_ms, until, roles, nodes]
      properties:
        every_ms: *integer
        until: &time {type: string, format: date-time}
        roles:
          type: object
          description: By role, the ability of all its nodes and the capacity of those that serve
          additionalProperties:
            type: object
            required: [ability, capacity]
            properties: {ability: &series {type: array, items: *integer}, capacity: *series}
        nodes: {type: object, description: "Ability, by node id", additionalProperties: *series}
    TargetGroup:
      type: object
      required: [targets, labels]
      properties:
        targets: *strings
        labels: {type: object, description: "cluster, zone, role, instance (the node's id), and region if it has one", additionalProperties: *string}
    Timeline:
      type: object
      required: [id, kind, events]
      properties:
        id: *string
        kind: {type: string, enum: [player, session, battle]}
        events: {type: array, description: Oldest first, items: {$ref: "#/components/schemas/Event"}}
        omitted: {type: integer, description: How many earlier ones did not fit}
    Event:
      type: object
      required: [time, node, seq, message]
      properties:
        time: *time
        node: *string
        seq: {type: integer, description: Numbers the events of the node}
        step: {type: string, description: Absent from a warning or an error}
        level: {type: string, description: Absent from a step}
        message: *string
        player: *string
        session: *string
        battle: *string
        details: {type: object, additionalProperties: *string}
    SilentQueue:
      type: object
      description: A queue that did not answer
      required: [mode, zone, error]
      properties: {mode: *string, zone: *string, error: *string}
    RulesVersion:
      type: object
      required: [mode, source, rules]
      properties:
        mode: *string
        source: {type: string, enum: [configuration, published]}
        rules: {$ref: "#/components/schemas/Rules"}
        unusable: {type: string, description: Why this BattleMgr cannot apply what is published}
    Rules:
      type: object
      properties:
        teams:
          type: array
          items: {type: object, properties: {count: *integer, min: *integer, max: *integer, roles: &quotas {$ref: "#/components/schemas/Quotas"}}}
        min_teams: *integer
        fill_wait: &span {type: string, example: 30s}
        roles: *quotas
        skill: &window {$ref: "#/components/schemas/Window"}
        latency: *window
        equal: &attributes {type: array, items: {type: object, required: [name], properties: {name: *string, until: *span}}}
        overlap: *attributes
        overdue: *span
    Quotas:
      type: object
      description: By role
      additionalProperties: {type: object, properties: {min: *integer, max: *integer}}
    Window:
      type: object
      properties:
        within: {type: number, description: At first}
        widen: {type: number, description: More for each second of waiting}
        up_to: {type: number, description: 0 is without end}
    Apps:
      type: object
      required: [apps]
      properties:
        apps:
          type: array
          items:
            type: object
            required: [name, waiting, viewers, free, hosts]
            properties: {name: *string, waiting: *integer, viewers: *integer, free: *integer, hosts: {type: array, items: {$ref: "#/components/schemas/Host"}}}
    Host:
      type: object
      required: [name, kind, state, viewers, seats, free, drained, silent_ms]
      properties:
        name: *string
        kind: {type: string, enum: [worker, cirrus, post]}
        url: *string
        state: *string
        viewers: *integer
        seats: *integer
        free: *integer
        drained: *boolean
        silent_ms: {type: integer, description: Since it was last heard}
        timestamp: {type: integer, description: "An external server's own clock, in milliseconds"}

openapi: 3.1.0
info:
  title: hotpages
  version: "1"
  description: The read-only HTTP interface of `hotpages run`. Any instance serves all of it.
  license: { name: MIT, identifier: MIT }
servers:
  - url: http://127.0.0.1:8080
# With --http-token-file or --public-list, a reader without the token gets only the public lists, in their public form.
security: [{}, { token: [] }]

paths:
  /api/v1/rankings/latest:
    get:
      operationId: getLatestRanking
      summary: The ranking that belongs on screen
      description: The newest ranking marked `latest`. A correction to an older window never replaces it.
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/format"
        - name: top
          in: query
          description: The most entries to return.
          schema: { type: integer, minimum: 1 }
      responses:
        "200":
          description: The record of the rankings topic, without hidden pages.
          headers:
            ETag: { $ref: "#/components/headers/ETag" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/AnyRanking" }
            text/csv:
              schema: { $ref: "#/components/schemas/Table" }
        "304": { $ref: "#/components/responses/Unchanged" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/Unknown" }
        "503": { $ref: "#/components/responses/NothingCurrent" }

  /api/v1/rankings/trend:
    get:
      operationId: getTrend
      summary: The latest ranking and how it came about, as the live page shows it
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - $ref: "#/components/parameters/group"
      responses:
        "200":
          description: The ranking has its first 100 entries at most.
          headers:
            ETag: { $ref: "#/components/headers/ETag" }
          content:
            application/json:
              schema:
                type: object
                required: [ranking, sent_at, windows]
                properties:
                  ranking: { $ref: "#/components/schemas/AnyRanking" }
                  sent_at: { type: [string, "null"], format: date-time }
                  windows:
                    type: array
                    description: The recent windows, newest first.
                    items: { $ref: "#/components/schemas/TrendWindow" }
        "304": { $ref: "#/components/responses/Unchanged" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/Unknown" }
        "503": { $ref: "#/components/responses/NothingCurrent" }

  /api/v1/rankings/recent:
    get:
      operationId: getRecentRankings
      summary: The newest ranking of each recent window
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/format"
        - name: limit
          in: query
          description: The most windows to return. By default, all that are kept.
          schema: { type: integer, minimum: 0 }
      responses:
        "200":
          description: The newest window comes first.
          headers:
            Hotpages-Truncated: { $ref: "#/components/headers/Truncated" }
          content:
            application/json:
              schema:
                type: object
                required: [rankings]
                properties:
                  rankings:
                    type: array
                    items: { $ref: "#/components/schemas/AnyRanking" }
                  truncated: { const: true, description: Present when older windows were asked for that the instance may lack. }
            text/csv:
              schema: { $ref: "#/components/schemas/Table" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/Unknown" }
        "503": { $ref: "#/components/responses/NothingCurrent" }

  /api/v1/rankings/stream:
    get:
      operationId: streamRankings
      summary: Rankings as they come
      description: >
        Starts with the latest ranking and goes on in topic order, with corrections to older windows too.
        Rankings that were replaced before the reader took them are skipped.
        While there is no current ranking, the stream waits for one.
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - $ref: "#/components/parameters/group"
        - name: recent
          in: query
          description: Start with the `on_time` and the newest ranking of each recent window.
          schema: { type: boolean, default: false }
      responses:
        "200":
          description: Server-sent events. Each is unnamed, and its data is a Ranking. Comments are heartbeats.
          content:
            text/event-stream:
              schema: { type: string }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/Unknown" }
        "503":
          description: The instance has as many streams as it takes. Try again after `Retry-After` seconds.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Error" }

  /api/v1/rankings:
    get:
      operationId: getPastRankings
      summary: Rankings that `--history` keeps
      description: >
        Never public. Takes either `at`, or `from`, `to` or both.
        A time is RFC 3339, a date or time in the list's time zone, `now`, or a duration ago.
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/format"
        - { name: at, in: query, description: A time that the window holds., schema: { type: string } }
        - { name: from, in: query, description: The windows end after this time., schema: { type: string } }
        - { name: to, in: query, description: They end at this time or before., schema: { type: string } }
        - { name: limit, in: query, description: The most windows to return., schema: { type: integer, minimum: 1 } }
      responses:
        "200":
          description: For `at`, the last ranking of the earliest kept window that holds it. Otherwise the oldest comes first.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Ranking"
                  - type: object
                    required: [rankings]
                    properties:
                      rankings:
                        type: array
                        items: { $ref: "#/components/schemas/Ranking" }
                      next: { type: string, format: date-time, description: "Present if there may be more: the next `from`." }
            text/csv:
              schema: { $ref: "#/components/schemas/Table" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404":
          description: There is no such list, it keeps no history, or no kept window holds that time.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Error" }
        "503": { $ref: "#/components/responses/NoAnswer" }

  /api/v1/page:
    get:
      operationId: getPage
      summary: One page at any rank, with its curve
      description: Never public. The window is that of `latest`, or with calendar windows or `early-every` the unfinished one.
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - $ref: "#/components/parameters/group"
        - { name: url, in: query, description: "In any spelling, also as a browser has it.", schema: { type: string } }
        - { name: key, in: query, description: Instead of `url` in a list with a key., schema: { type: string } }
      responses:
        "200":
          description: The counts are the page's.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Page" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/NoSuchPage" }
        "429": { $ref: "#/components/responses/TooMany" }
        "501": { $ref: "#/components/responses/NoTopics" }
        "503": { $ref: "#/components/responses/NoAnswer" }

  /api/v1/pages:
    get:
      operationId: getPages
      summary: Any stretch of all pages, or of those that a search finds
      description: Never public. The window is that of `/api/v1/page`.
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/format"
        - name: search
          in: query
          description: Text that a URL, key or label has, in any letter case, escaped or not.
          schema: { type: string, maxLength: 1000 }
        - { name: offset, in: query, schema: { type: integer, minimum: 0, default: 0 } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 10000, default: 100 } }
      responses:
        "200":
          description: A ranking, whose entries have their ranks among all pages.
          headers:
            Hotpages-Truncated: { $ref: "#/components/headers/Truncated" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Stretch" }
            text/csv:
              schema: { $ref: "#/components/schemas/Table" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/NoSuchPage" }
        "429": { $ref: "#/components/responses/TooMany" }
        "501": { $ref: "#/components/responses/NoTopics" }
        "503": { $ref: "#/components/responses/NoAnswer" }

  /api/v1/groups:
    get:
      operationId: getGroups
      summary: The groups that have a ranking
      parameters:
        - $ref: "#/components/parameters/_"
        - $ref: "#/components/parameters/list"
        - name: search
          in: query
          description: Only the groups whose names contain this, in any letter case.
          schema: { type: string }
      responses:
        "200":
          description: The busiest first. Empty without `--group-by`, and before the first ranking.
          content:
            application/json:
              schema:
                type: object
                required: [total, groups]
                properties:
                  total: { type: integer, description: "The number of groups found, listed or not." }
                  groups:
                    type: array
                    maxItems: 1000
                    items:
                      type: object
                      required: [group]
                      properties:
                        group: { type: string }
                        views: { type: integer, description: Of its latest ranking. Not in public. }
                        visitors: { type: integer, description: "Likewise, if the list counts them." }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/Unknown" }

  /api/v1/lists:
    get:
      operationId: getLists
      summary: The lists, and how each is doing
      parameters:
        - $ref: "#/components/parameters/_"
      responses:
        "200":
          description: In the order of the configuration. Without the token, only the public ones.
          content:
            application/json:
              schema:
                type: object
                required: [lists, public_only, takes_token, ready, trouble, hide_file]
                properties:
                  lists:
                    type: array
                    items: { $ref: "#/components/schemas/List" }
                  public_only: { type: boolean, description: The token would show all lists. }
                  takes_token: { type: boolean, description: There is a token. }
                  ready: { type: boolean, description: Whether the instance can work with Kafka. }
                  trouble: { type: [string, "null"], description: "Why not, unless `public_only`." }
                  hide_file:
                    type: [object, "null"]
                    description: With `--hide-file`, unless `public_only`.
                    required: [problems, unmatched_lines]
                    properties:
                      problems: { type: array, items: { type: string }, description: Why the file or a line is not in force. }
                      unmatched_lines: { type: array, items: { type: integer }, description: They match nothing in the recent rankings. }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }

  /widget.js:
    get:
      operationId: getWidget
      summary: The script that defines the element `hotpages-list`
      security: []
      responses:
        "200":
          description: It may be cached for an hour.
          content:
            text/javascript:
              schema: { type: string }

  /healthz:
    get:
      operationId: getLiveness
      summary: Whether the processing loops make progress
      security: []
      responses:
        "200": { $ref: "#/components/responses/Well" }
        "503": { $ref: "#/components/responses/Unwell" }

  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the instance can serve readers
      security: []
      responses:
        "200": { $ref: "#/components/responses/Well" }
        "503": { $ref: "#/components/responses/Unwell" }

  /metrics:
    get:
      operationId: getMetrics
      summary: This instance's metrics
      description: They need the token once a list is public, but never on `--metrics-http`.
      responses:
        "200":
          description: In the Prometheus text format.
          content:
            text/plain:
              schema: { type: string }
        "401": { $ref: "#/components/responses/NoToken" }

components:
  securitySchemes:
    token: { type: http, scheme: bearer }

  headers:
    ETag:
      description: The same on every instance for the same answer.
      schema: { type: string }
    Truncated:
      description: On a table that lacks rows, for which JSON has `truncated` or `next`.
      schema: { const: "true" }

  parameters:
    format:
      name: format
      in: query
      schema: { enum: [json, csv], default: json }
    _:
      name: _
      in: query
      description: Ignored, for defeating caches. Any other parameter that a route does not list is refused.
      schema: { type: string }
    list:
      name: list
      in: query
      description: By default the first.
      schema: { type: string }
    group:
      name: group
      in: query
      description: Required for a list with `group-by`, and refused for others. Escaped as in a URL or not. Empty for records that lack the field.
      schema: { type: string }

  schemas:
    Ranking: { $ref: schemas/ranking.schema.json }
    AnyRanking:
      oneOf: [{ $ref: "#/components/schemas/Ranking" }, { $ref: "#/components/schemas/PublicRanking" }]
    PublicRanking:
      type: object
      description: A ranking without counts, as a public list gives it unless `--public-counts` is set.
      required: [type, window_start, window_end, status, latest, top]
      propertyNames:
        enum: [type, list, window_start, window_end, group, status, revision, latest, incomplete, estimated, ranked_by, top]
      properties:
        top:
          type: array
          items:
            type: object
            required: [rank]
            additionalProperties: false
            properties:
              rank: { type: integer, minimum: 1 }
              url: { type: string }
              key: { type: string }
              labels: { type: object, additionalProperties: { type: string } }
    Table: { type: string, description: "A row for each entry, with columns named as the fields and the labels are." }
    Stretch:
      type: object
      description: It has the other fields of a ranking too.
      required: [window_start, window_end, status, ranked_by, views, pages, top, total]
      properties:
        top:
          type: array
          items: { $ref: "schemas/ranking.schema.json#/$defs/page" }
        total: { type: integer, description: "The pages found, in this stretch or not." }
        next: { type: integer, description: "Present if there are more: the next `offset`." }
    Page:
      type: object
      description: It has the other fields of a ranking's entry too, and the ranking's `list`, `group`, `incomplete` and `estimated`.
      required: [window_start, window_end, status, ranked_by, pages, rank, views, series]
      oneOf: [{ required: [url] }, { required: [key] }]
      properties:
        window_start: { type: string, format: date-time }
        window_end: { type: string, format: date-time }
        status: { enum: [on_time, corrected, early] }
        pages: { type: integer, description: Of the window. }
        rank: { type: [integer, "null"], description: Null without views. }
        url: { type: string, description: As the list spells it. }
        key: { type: string }
        views: { type: integer }
        series:
          type: array
          description: Each slide of the window, oldest first. They add up to `views`.
          items:
            type: object
            required: [start, views]
            properties:
              start: { type: string, format: date-time }
              views: { type: integer }
    TrendWindow:
      type: object
      description: Where the ranking has no counts, it has only `window_end` and `ranks`.
      required: [window_end]
      additionalProperties: false
      properties:
        window_end: { type: string, format: date-time }
        views: { type: integer }
        on_time_views: { type: [integer, "null"], description: Before any correction. }
        ranks:
          type: array
          description: For the newest 24 windows, the rank then of each entry of `ranking`, or null if it had none.
          items: { type: [integer, "null"] }
        values:
          type: array
          description: Likewise its visitors or its sum if the list is ranked by that, and else its views.
          items: { type: [number, "null"] }
    List:
      type: object
      required: [name, public, state, unread_records, seconds_left, last_ranking_at, settings]
      additionalProperties: false
      properties:
        name: { type: string, description: "`default` without `lists`." }
        public: { type: boolean }
        state:
          enum: [live, catching_up, stalled, starting]
          description: "`starting` while the instance cannot tell yet."
        unread_records: { type: [integer, "null"] }
        seconds_left: { type: [integer, "null"], description: An estimate of the time until it has caught up. }
        last_ranking_at: { type: [string, "null"], format: date-time }
        settings:
          type: object
          description: As in the configuration. Filters and hidden pages are left out.
          additionalProperties: false
          properties:
            title: { type: [string, "null"] }
            history: { type: [string, "null"] }
            window: { type: string }
            slide: { type: [string, "null"] }
            time_zone: { type: [string, "null"] }
            lateness: { type: string }
            early_every: { type: [string, "null"] }
            top: { type: integer }
            rank_by: { enum: [views, visitors, growth, sum] }
            rankings: { type: string }
            group_by: { type: [string, "null"] }
            key: { type: [string, "null"] }
            visitor_field: { type: [string, "null"] }
            sum_field: { type: [string, "null"] }
            labels: { type: array, items: { type: string } }
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string, description: "What is wrong, for people to read." }

  responses:
    WrongQuery:
      description: A parameter is unknown or malformed, or `group` is missing or out of place.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    NoToken:
      description: The token is missing or wrong, and the list or the route is not a public one.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Unknown:
      description: There is no such list, or the instance holds no ranking of this group.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    NoSuchPage:
      description: There is no such list, the group has no views, or the page is hidden.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    TooMany:
      description: There are more questions than the instance or the ranker takes. Try again after `Retry-After` seconds.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    NoTopics:
      description: The topics for questions cannot be created or used. The error says what to create.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    NoAnswer:
      description: No current answer can be had, as in a failover. Try again after `Retry-After` seconds.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Unchanged:
      description: The answer still has the tag that `If-None-Match` names.
    NothingCurrent:
      description: >
        No window has been ranked yet, the instance has not yet read to the newest ranking,
        or the list is catching up with the others.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Well:
      description: All is well.
      content:
        text/plain:
          schema: { type: string }
    Unwell:
      description: The body names the trouble, to those who may read the metrics.
      content:
        text/plain:
          schema: { type: string }

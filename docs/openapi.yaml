openapi: 3.1.0
info:
  title: hotpages
  version: "1"
  description: The read-only HTTP interface of `hotpages run`. Any instance serves all of it.
  license: { name: MIT, identifier: MIT }
servers:
  - url: http://127.0.0.1:8080
# The token is needed only when the service runs with --http-token-file.
security: [{}, { token: [] }]

paths:
  /api/v1/rankings/latest:
    get:
      operationId: getLatestRanking
      summary: The ranking that belongs on screen
      description: The newest ranking marked `latest`. A correction to an older window never replaces it.
      parameters:
        - $ref: "#/components/parameters/group"
      responses:
        "200":
          description: The record of the rankings topic, unchanged.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Ranking" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/UnknownGroup" }
        "503": { $ref: "#/components/responses/NoRankingYet" }

  /api/v1/rankings/recent:
    get:
      operationId: getRecentRankings
      summary: The newest ranking of each recent window
      parameters:
        - $ref: "#/components/parameters/group"
        - name: limit
          in: query
          description: The most windows to return. By default, all that are kept.
          schema: { type: integer, minimum: 0 }
      responses:
        "200":
          description: The newest window comes first.
          content:
            application/json:
              schema:
                type: object
                required: [rankings]
                properties:
                  rankings:
                    type: array
                    items: { $ref: "#/components/schemas/Ranking" }
        "400": { $ref: "#/components/responses/WrongQuery" }
        "401": { $ref: "#/components/responses/NoToken" }
        "404": { $ref: "#/components/responses/UnknownGroup" }
        "503": { $ref: "#/components/responses/NoRankingYet" }

  /api/v1/rankings/stream:
    get:
      operationId: streamRankings
      summary: Rankings as they come
      description: >
        Starts with the latest ranking and goes on in topic order, with corrections to older windows too.
        Rankings that were replaced before the reader took them are skipped.
        Before a group's first ranking, the stream waits for it.
      parameters:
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
        "503":
          description: The instance has as many streams as it takes. Try again after `Retry-After` seconds.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Error" }

  /api/v1/groups:
    get:
      operationId: getGroups
      summary: The groups that have a ranking
      responses:
        "200":
          description: The busiest first. Empty without `--group-by`, and before the first ranking.
          content:
            application/json:
              schema:
                type: object
                required: [total, groups]
                properties:
                  total: { type: integer, description: "The number of groups, listed or not." }
                  groups:
                    type: array
                    maxItems: 1000
                    items:
                      type: object
                      required: [group, views]
                      properties:
                        group: { type: string }
                        views: { type: integer, description: Of its latest ranking. }
        "401": { $ref: "#/components/responses/NoToken" }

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
      summary: Whether the instance can work with Kafka
      security: []
      responses:
        "200": { $ref: "#/components/responses/Well" }
        "503": { $ref: "#/components/responses/Unwell" }

  /metrics:
    get:
      operationId: getMetrics
      summary: This instance's metrics
      security: []
      responses:
        "200":
          description: In the Prometheus text format.
          content:
            text/plain:
              schema: { type: string }

components:
  securitySchemes:
    token: { type: http, scheme: bearer }

  parameters:
    group:
      name: group
      in: query
      description: Required with `--group-by` and refused without it. Empty for records that lack the field.
      schema: { type: string }

  schemas:
    Ranking: { $ref: schemas/ranking.schema.json }
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string, description: "What is wrong, for people to read." }

  responses:
    WrongQuery:
      description: A parameter is malformed, or `group` is missing or out of place.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    NoToken:
      description: The token is missing or wrong.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    UnknownGroup:
      description: The instance holds no ranking of this group.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    NoRankingYet:
      description: No window has been ranked yet.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Well:
      description: All is well.
      content:
        text/plain:
          schema: { type: string }
    Unwell:
      description: The body names the loop and its trouble.
      content:
        text/plain:
          schema: { type: string }

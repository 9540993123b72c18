# What `demo` keeps unless it is given lists. The first takes its window from the flags.
default: { history: 1h, label: [title=title] }
rising: { window: 2m, slide: 5s, history: 1h, rank-by: growth, label: [title=title], updates: off }
by-site:
  { window: 10m, slide: 10s, history: 1h, group-by: "@site", visitor-field: visitor, rank-by: visitors, label: [title=title], updates: off }
sources: { window: 10m, slide: 1m, history: 1h, group-by: "@page", key: "@referrer", top: 6, rankings: latest, updates: off }

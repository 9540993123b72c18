// The shapes of the service's answers, for the type checker alone.

/**
 * @typedef {"views" | "visitors" | "growth" | "sum"} Measure
 *
 * @typedef {object} Entry
 * @property {number} rank
 * @property {string} [url]
 * @property {string} [key]
 * @property {number} [views] like all counts, absent from most public answers
 * @property {number} [visitors]
 * @property {number} [sum]
 * @property {number} [previous_views]
 * @property {number} [previous_visitors]
 * @property {number} [score]
 * @property {Record<string, string>} [labels]
 *
 * @typedef {object} Ranking
 * @property {string} window_start
 * @property {string} window_end
 * @property {"on_time" | "corrected" | "early" | "final"} status
 * @property {boolean} [incomplete]
 * @property {boolean} [estimated]
 * @property {Measure} [ranked_by] absent from the rankings of version 0.1
 * @property {number} [views]
 * @property {number} [pages]
 * @property {number} [visitors]
 * @property {number} [sum]
 * @property {number} [total] that a search found
 * @property {Entry[]} top
 *
 * @typedef {Omit<Entry, "rank"> & Omit<Ranking, "top"> & OfOnePage} Standing
 * @typedef {{rank: number | null, series: {start: string, views: number}[]}} OfOnePage
 *
 * @typedef {object} TrendWindow
 * @property {string} window_end
 * @property {number} [views]
 * @property {number | null} [on_time_views]
 * @property {(number | null)[]} [ranks] of the latest ranking's entries
 * @property {(number | null)[]} [values]
 *
 * @typedef {{ranking: Ranking, sent_at: string | null, windows: TrendWindow[]}} Trend
 *
 * @typedef {object} List
 * @property {string} name
 * @property {"starting" | "live" | "catching_up" | "stalled"} state
 * @property {number | null} unread_records
 * @property {number | null} seconds_left
 * @property {ListSettings} settings
 *
 * @typedef {object} ListSettings
 * @property {string | null} title
 * @property {string} window
 * @property {string | null} slide null for calendar windows
 * @property {string} lateness
 * @property {string | null} early_every
 * @property {string | null} history
 * @property {number} top
 * @property {Measure} rank_by
 * @property {string | null} group_by
 * @property {string | null} key
 * @property {string | null} sum_field
 *
 * @typedef {object} Listing
 * @property {List[]} lists
 * @property {boolean} public_only
 * @property {boolean} takes_token
 * @property {boolean} ready
 * @property {string | null} trouble
 * @property {{problems: string[], unmatched_lines: number[]} | null} hide_file
 *
 * @typedef {{total: number, groups: Group[]}} Groups
 * @typedef {{group: string, views?: number, visitors?: number}} Group
 */

export {};

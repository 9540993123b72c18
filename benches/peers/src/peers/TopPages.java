package peers;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;

/**
 * The most viewed pages of one window. A window's counts only grow, so these few entries are all
 * that a correction needs: no peer stores or sorts every page in order to rank.
 */
public final class TopPages {
    public String[] urls = new String[Job.TOP];
    public long[] views = new long[Job.TOP];
    public int size;

    /** Takes a page's count so far, and says whether the ranking changed. */
    boolean offer(String url, long count) {
        if (size == Job.TOP && !beats(url, count, size - 1)) {
            return false;
        }
        int place = 0;
        while (place < size && !urls[place].equals(url)) {
            place++;
        }
        if (place < size && views[place] >= count) {
            return false;
        }
        if (place == size) {
            size = Math.min(size + 1, Job.TOP);
            place = size - 1;
        }
        for (; place > 0 && beats(url, count, place - 1); place--) {
            urls[place] = urls[place - 1];
            views[place] = views[place - 1];
        }
        urls[place] = url;
        views[place] = count;
        return true;
    }

    /** What the harness reads: entries numbered from {@code firstRank}, and when they were ranked. */
    String toJson(long windowEnd, long firstRank, long rankedAt) {
        ObjectNode ranking = JsonNodeFactory.instance.objectNode();
        ArrayNode top = ranking.put("window_end", windowEnd).put("ranked_at", rankedAt).putArray("top");
        for (int i = 0; i < size; i++) {
            top.addObject().put("rank", firstRank + i).put("url", urls[i]).put("views", views[i]);
        }
        return ranking.toString();
    }

    private boolean beats(String url, long count, int place) {
        return count > views[place] || (count == views[place] && url.compareTo(urls[place]) < 0);
    }
}

import java.time.*;
import java.time.temporal.ChronoUnit;
import java.util.*;

final class Helpers {
    // ----------------------------------------------------------------------

    private static void add(double[] sums, int first, double[] leaf) {
        for (int k = 0; k < leaf.length; k++) {
            sums[first + k] += leaf[k];
        }
    }

    private static int firstLargest(double[] scores) {
        int best = 0;
        for (int k = 1; k < scores.length; k++) {
            if (scores[k] > scores[best]) {
                best = k;
            }
        }
        return best;
    }

    private static double[] softmax(double[] scores) {
        double top = scores[firstLargest(scores)];
        double total = 0;
        for (int k = 0; k < scores.length; k++) {
            scores[k] = Math.exp(scores[k] - top);
            total += scores[k];
        }
        for (int k = 0; k < scores.length; k++) {
            scores[k] /= total;
        }
        return scores;
    }

    /** Zero counts as missing, and so does whatever LightGBM takes for zero. */
    private static double nonzero(double value) {
        return Math.abs(value) <= 1.0000000180025095e-35 ? Double.NaN : value;
    }

    private static double outside(double value, double low, double high) {
        return low <= value && value <= high ? Double.NaN : value;
    }

    private static double required(double offset) {
        if (Double.isNaN(offset)) {
            throw new IllegalArgumentException("The offset is missing, so the row has no score.");
        }
        return offset;
    }

    private static double logit(double share, double least) {
        return Math.log(Math.max(share, least) / Math.max(1 - share, least));
    }

    /** Along straight lines between the knots x0, y0, x1, y1, ... */
    private static double interpolate(double value, double[] knots) {
        double x = Math.max(value, knots[0]);
        for (int at = 0; at + 2 < knots.length; at += 2) {
            if (x < knots[at + 2]) {
                double slope = (knots[at + 3] - knots[at + 1]) / (knots[at + 2] - knots[at]);
                return slope * (x - knots[at]) + knots[at + 1];
            }
        }
        return knots[knots.length - 1];
    }

    /** Walks down from a node. A negative way leads to the leaf ~way. */
    private static int leaf(double[] nodes, int[] ways, double[] sets, double[] x, int at) {
        while (at >= 0) {
            int node = 6 * at;
            double value = x[ways[node]];
            if (Double.isNaN(value)) {
                at = ways[node + 5];
            } else if (ways[node + 1] < 0) {
                at = ways[value <= nodes[node + 2] ? node + 3 : node + 4];
            } else {
                int code = (int) value;
                int word = (int) sets[ways[node + 1] + code / 16];
                at = ways[((word >> code % 16) & 1) == 1 ? node + 3 : node + 4];
            }
        }
        return ~at;
    }

    /**
     * Each slot's Shapley value, as in TreeSHAP. A leg is all that a leaf's path asks of one slot. A share z of
     * the training rows pass it, and o is 1 if this row does. With f(t) = z (1 - t) + o t, the leg gets
     * value * (o - z) * the integral from 0 to 1 of the product of the other legs' f(t).
     */
    private static double[] shapley(double[] nodes, int[] ways, double[] sets, double[] x,
            double[] paths, int first, int end, double[] legs, double[] points) {
        double[] parts = new double[x.length], o = new double[x.length], z = new double[x.length];
        int[] slots = new int[x.length];
        for (int at = first; at < end; at += 3 + (int) paths[at + 1]) {
            int count = (int) paths[at + 1];
            for (int j = 0; j < count; j++) {
                int leg = 3 * (int) paths[at + 3 + j];
                o[j] = leaf(nodes, ways, sets, x, (int) legs[leg]);
                slots[j] = (int) legs[leg + 1];
                z[j] = legs[leg + 2];
            }
            for (int point = 2 * (int) paths[at + 2], last = point + count; point < last; point += 2) {
                double t = points[point], product = paths[at] * points[point + 1];
                for (int j = 0; j < count; j++) {
                    product *= z[j] * (1 - t) + o[j] * t;
                }
                for (int j = 0; j < count && product != 0; j++) {
                    parts[slots[j]] += product * (o[j] - z[j]) / (z[j] * (1 - t) + o[j] * t);
                }
            }
        }
        return parts;
    }

    /** Adds amounts into totals. A link is an amount's position, a total's position and a factor. */
    private static double[] spread(double[] amounts, double[] links, int count) {
        double[] totals = new double[count];
        for (int at = 0; at < links.length && links[at + 2] > 0; at += 3) {
            totals[(int) links[at + 1]] += amounts[(int) links[at]] * links[at + 2];
        }
        return totals;
    }

    /** The texts of the largest pushes above 0. They count in whole grains, so that rounding breaks no tie. */
    private static List<String> largest(double[] pushes, double grain, int top, String[] texts) {
        double[] grains = Arrays.stream(pushes).map(push -> Math.floor(push / grain + 0.5)).toArray();
        List<String> found = new ArrayList<>();
        while (found.size() < Math.min(top, grains.length) && grains[firstLargest(grains)] > 0) {
            int best = firstLargest(grains);
            found.add(texts[best]);
            grains[best] = 0;
        }
        return found;
    }

    /** Tables are text, as Java limits the size of a method and the constants of a class. */
    private static double[] numbers(String... parts) {
        return Arrays.stream(String.join("", parts).split(" ")).mapToDouble(Double::parseDouble).toArray();
    }

    /** Reads texts that each follow their length and a colon. */
    private static Map<String, Integer> levels(String listed) {
        Map<String, Integer> codes = new HashMap<>();
        for (int end = 0; end < listed.length(); ) {
            int start = listed.indexOf(':', end) + 1;
            end = start + Integer.parseInt(listed.substring(end, start - 1));
            codes.put(listed.substring(start, end), codes.size());
        }
        return codes;
    }

    /** A category's position. All unseen ones come after the last. */
    private static double textCode(Object value, Map<String, Integer> codes) {
        return value == null ? Double.NaN : codes.getOrDefault(value, codes.size());
    }

    /** A category's position. All unseen ones come after the last. */
    private static double numberCode(double value, double[] known) {
        int position = Arrays.binarySearch(known, value + 0.0); // which turns -0.0 into 0.0
        return Double.isNaN(value) ? value : position < 0 ? known.length : position;
    }

    private static double flag(Boolean value) {
        return value == null ? Double.NaN : value ? 1 : 0;
    }

    /** Days since 1970. */
    private static double dateNumber(LocalDate day) {
        return day == null ? Double.NaN : day.toEpochDay();
    }

    /** Days since 1970. */
    private static double dayNumber(LocalDateTime moment) {
        return moment == null ? Double.NaN : moment.toLocalDate().toEpochDay();
    }

    /** Microseconds since midnight. */
    private static double timeOfDay(LocalDateTime moment) {
        return moment == null ? Double.NaN : moment.toLocalTime().toNanoOfDay() / 1000.0;
    }

    private static Object readValue(Map<String, ?> row, String name) {
        Object value = row.get(name);
        if (value == null && !row.containsKey(name)) {
            throw new IllegalArgumentException(
                "The row has no \"" + name + "\". If the value is missing, give null.");
        }
        return value instanceof Number && Double.isNaN(((Number) value).doubleValue()) ? null : value;
    }

    private static IllegalArgumentException notA(String kind, String name, Object value) {
        String found = value.getClass().getName() + " " + value;
        return new IllegalArgumentException("\"" + name + "\" must be " + kind + ", not the " + found + ".");
    }

    /** A missing number is NaN, which fails every comparison. */
    private static double readNumber(Map<String, ?> row, String name) {
        Object value = readValue(row, name);
        if (value == null) {
            return Double.NaN;
        }
        if (value instanceof Number) {
            return ((Number) value).doubleValue();
        }
        if (value instanceof Boolean) {
            return (Boolean) value ? 1 : 0;
        }
        throw notA("a number", name, value);
    }

    private static Boolean readBoolean(Map<String, ?> row, String name) {
        double value = readNumber(row, name);
        if (Double.isNaN(value)) {
            return null;
        }
        if (value == 0 || value == 1) {
            return value == 1;
        }
        throw notA("a boolean", name, row.get(name));
    }

    private static String readText(Map<String, ?> row, String name) {
        Object value = readValue(row, name);
        if (value == null || value instanceof String) {
            return (String) value;
        }
        throw notA("a String", name, value);
    }

    /** The value to the microsecond, and in UTC if it has a time zone. */
    private static LocalDateTime readTimestamp(Map<String, ?> row, String name) {
        Object value = readValue(row, name);
        if (value instanceof ZonedDateTime) {
            value = ((ZonedDateTime) value).toInstant();
        } else if (value instanceof OffsetDateTime) {
            value = ((OffsetDateTime) value).toInstant();
        }
        if (value instanceof Instant) {
            value = LocalDateTime.ofInstant((Instant) value, ZoneOffset.UTC);
        }
        if (value instanceof LocalDateTime) {
            return ((LocalDateTime) value).truncatedTo(ChronoUnit.MICROS);
        }
        if (value instanceof LocalDate) {
            return ((LocalDate) value).atStartOfDay();
        }
        if (value == null) {
            return null;
        }
        throw notA("a date or a timestamp of java.time", name, value);
    }

    private static LocalDate readDate(Map<String, ?> row, String name) {
        LocalDateTime moment = readTimestamp(row, name);
        return moment == null ? null : moment.toLocalDate();
    }

}

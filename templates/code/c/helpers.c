#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// ----------------------------------------------------------------------

static int model_equals(const char *value, const char *category) {
    return value != NULL && strcmp(value, category) == 0;
}

// Zero counts as missing, and so does whatever LightGBM takes for zero.
static double model_nonzero(double value) {
    return fabs(value) <= 1.0000000180025095e-35 ? NAN : value;
}

// volatile rounds the product, so that no addition can fuse with it.
static double model_product(double a, double b) {
    const volatile double product = a * b;
    return product;
}

static double model_outside(double value, double low, double high) {
    return low <= value && value <= high ? NAN : value;
}

static double model_least(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

static double model_greatest(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

static double model_logit(double share, double least) {
    return log(model_greatest(share, least) / model_greatest(1 - share, least));
}

// Along straight lines between the knots x0, y0, x1, y1, ...
static double model_interpolate(double value, const double *knots, size_t count) {
    const double x = model_greatest(value, knots[0]);
    for (size_t at = 0; at + 2 < count; at += 2) {
        if (x < knots[at + 2]) {
            const double slope = (knots[at + 3] - knots[at + 1]) / (knots[at + 2] - knots[at]);
            return model_product(slope, x - knots[at]) + knots[at + 1];
        }
    }
    return isnan(x) ? x : knots[count - 1];
}

static int model_first_largest(const double *scores, int count) {
    int best = 0;
    for (int k = 1; k < count; k++) {
        if (scores[k] > scores[best]) {
            best = k;
        }
    }
    return best;
}

static const double *model_softmax(double *scores, int count) {
    const double top = scores[model_first_largest(scores, count)];
    double total = 0;
    for (int k = 0; k < count; k++) {
        scores[k] = exp(scores[k] - top);
        total += scores[k];
    }
    for (int k = 0; k < count; k++) {
        scores[k] /= total;
    }
    return scores;
}

struct model_node {
    int32_t slot, members;
    double threshold;
    int32_t yes, no, missing;
};

// Walks down from a node. A negative way leads to the leaf ~way.
static int32_t model_leaf(const struct model_node *nodes, const uint16_t *sets, const double *x, int32_t at) {
    while (at >= 0) {
        const struct model_node *node = &nodes[at];
        const double value = x[node->slot];
        if (isnan(value)) {
            at = node->missing;
        } else if (node->members < 0) {
            at = value <= node->threshold ? node->yes : node->no;
        } else {
            const int32_t code = (int32_t)value;
            at = (sets[node->members + code / 16] >> code % 16) & 1 ? node->yes : node->no;
        }
    }
    return ~at;
}

// Some rows that lie together in a list, and the way that they take next.
struct model_group {
    int32_t way;
    uint16_t first, end;
};

// Swaps the row to the front, which grows if it passes. A branch here would often be guessed wrongly.
static size_t model_advance(uint16_t *rows, size_t front, size_t at, int passes) {
    const uint16_t row = rows[at];
    rows[at] = rows[front];
    rows[front] = row;
    return front + (size_t)passes;
}

// Adds a group to a stack, unless it is empty.
static struct model_group *model_push(struct model_group *top, int32_t way, size_t first, size_t end) {
    top->way = way;
    top->first = (uint16_t)first;
    top->end = (uint16_t)end;
    return top + (first < end);
}

// Finds the leaves of many rows, by dividing the list of them at each node. x has `stride` numbers for each slot.
static void model_descend(const struct model_node *nodes, const uint16_t *sets, const double *x, size_t stride,
        int32_t root, uint16_t *rows, size_t count, struct model_group *waiting, int32_t *leaves) {
    for (struct model_group *top = model_push(waiting, root, 0, count); top > waiting;) {
        const struct model_group group = *--top;
        size_t first = group.first, front = first;
        if (group.way < 0) {
            for (size_t at = first; at < group.end; at++) {
                leaves[rows[at]] = ~group.way;
            }
            continue;
        }
        const struct model_node node = nodes[group.way];
        const double *column = x + stride * (size_t)node.slot;
        if (node.members < 0 && node.missing == node.no) {
            for (size_t at = first; at < group.end; at++) {
                front = model_advance(rows, front, at, column[rows[at]] <= node.threshold);
            }
        } else if (node.members < 0 && node.missing == node.yes) {
            for (size_t at = first; at < group.end; at++) {
                front = model_advance(rows, front, at, !(column[rows[at]] > node.threshold));
            }
        } else {
            for (size_t at = first; at < group.end; at++) {
                front = model_advance(rows, front, at, isnan(column[rows[at]]) != 0);
            }
            top = model_push(top, node.missing, first, front);
            for (size_t at = first = front; at < group.end; at++) {
                const double value = column[rows[at]];
                front = model_advance(rows, front, at, node.members < 0 ? value <= node.threshold
                    : (sets[node.members + (int32_t)value / 16] >> (int32_t)value % 16) & 1);
            }
        }
        top = model_push(model_push(top, node.no, front, group.end), node.yes, first, front);
    }
}

// All that a leaf's path asks of one slot. A share z of the training rows pass it, and o is 1 if this row does.
struct model_leg {
    int32_t slot;
    double o, z;
};

// Adds each slot's Shapley value to its part, as in TreeSHAP. With f(t) = z (1 - t) + o t, a leg gets
// value * (o - z) * the integral from 0 to 1 of the product of the other legs' f(t).
static void model_shapley(const struct model_node *nodes, const uint16_t *sets, const double *x,
        const double *paths, const double *end, const double *legs, const double *points,
        struct model_leg *path, double *parts) {
    while (paths < end) {
        const int count = (int)paths[1];
        const double *point = points + 2 * (int32_t)paths[2];
        for (int j = 0; j < count; j++) {
            const double *leg = legs + 3 * (int32_t)paths[3 + j];
            path[j].o = model_leaf(nodes, sets, x, (int32_t)leg[0]);
            path[j].slot = (int32_t)leg[1];
            path[j].z = leg[2];
        }
        for (int k = 0; k < count; k += 2) {
            const double t = point[k];
            double product = paths[0] * point[k + 1];
            for (int j = 0; j < count; j++) {
                product *= path[j].z * (1 - t) + path[j].o * t;
            }
            for (int j = 0; j < count && product != 0; j++) {
                parts[path[j].slot] += product * (path[j].o - path[j].z) / (path[j].z * (1 - t) + path[j].o * t);
            }
        }
        paths += 3 + count;
    }
}

// Adds amounts into totals. A link is an amount's position, a total's position and a factor.
static void model_spread(const double *amounts, const double *links, size_t size, double *totals, size_t count) {
    memset(totals, 0, count * sizeof *totals);
    for (size_t at = 0; at < size && links[at + 2] > 0; at += 3) {
        totals[(int32_t)links[at + 1]] += amounts[(int32_t)links[at]] * links[at + 2];
    }
}

// Writes the texts of the largest pushes above 0. They count in whole grains, so that rounding breaks no tie.
static int model_largest(double *pushes, const char *const *texts, int count, double grain, const char **out, int top) {
    int n_found = 0;
    for (int place = 0; place < top; place++) {
        int best = -1;
        double most = 0;
        for (int at = 0; at < count; at++) {
            const double grains = floor(pushes[at] / grain + 0.5);
            if (grains > most) {
                best = at;
                most = grains;
            }
        }
        out[place] = NULL;
        if (best >= 0) {
            out[n_found++] = texts[best];
            pushes[best] = 0;
        }
    }
    return n_found;
}

static int model_compare_texts(const void *value, const void *level) {
    return strcmp((const char *)value, *(const char *const *)level);
}

// A category's position. All unseen ones come after the last.
static double model_text_code(const char *value, const char *const *levels, size_t count) {
    if (value == NULL) {
        return NAN;
    }
    const void *found = bsearch(value, levels, count, sizeof *levels, model_compare_texts);
    return found == NULL ? (double)count : (double)((const char *const *)found - levels);
}

static int model_compare_numbers(const void *value, const void *level) {
    const double a = *(const double *)value, b = *(const double *)level;
    return (a > b) - (a < b);
}

// A category's position. All unseen ones come after the last.
static double model_number_code(double value, const double *levels, size_t count) {
    if (isnan(value)) {
        return NAN;
    }
    const void *found = bsearch(&value, levels, count, sizeof *levels, model_compare_numbers);
    return found == NULL ? (double)count : (double)((const double *)found - levels);
}

static double model_flag(int value) {
    return value < 0 ? NAN : (double)(value > 0);
}

static double model_date_number(int64_t day) {
    return day == INT64_MIN ? NAN : (double)day;
}

// Days since 1970.
static double model_day_number(int64_t moment) {
    const int64_t day = INT64_C(86400000000);
    return moment == INT64_MIN ? NAN : (double)(moment / day - (moment % day < 0));
}

// Microseconds since midnight.
static double model_time_of_day(int64_t moment) {
    const int64_t day = INT64_C(86400000000);
    return (double)(moment % day + (moment % day < 0) * day);
}

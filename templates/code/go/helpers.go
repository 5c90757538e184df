package model

import (
	"math"
	"time"
)

type (
	label    = string
	perClass = [2]float64
)

// ----------------------------------------------------------------------

func add(sums []float64, shares perClass) {
	for k, share := range shares {
		sums[k] += share
	}
}

func choose(test bool, yes, no label) label {
	if test {
		return yes
	}
	return no
}

func firstLargest(scores perClass) int {
	best := 0
	for k, score := range scores {
		if score > scores[best] {
			best = k
		}
	}
	return best
}

func softmax(scores perClass) perClass {
	top, total := scores[firstLargest(scores)], 0.0
	for k := range scores {
		scores[k] = math.Exp(scores[k] - top)
		total += scores[k]
	}
	for k := range scores {
		scores[k] /= total
	}
	return scores
}

// number reads a field of Row. A missing number is NaN, which fails every comparison.
func number(value *float64) float64 {
	if value == nil {
		return math.NaN()
	}
	return *value
}

// nonzero takes zero for missing, and also whatever LightGBM takes for zero.
func nonzero(value float64) float64 {
	if math.Abs(value) <= 1.0000000180025095e-35 {
		return math.NaN()
	}
	return value
}

func outside(value, low, high float64) float64 {
	if low <= value && value <= high {
		return math.NaN()
	}
	return value
}

func required(offset float64) float64 {
	if math.IsNaN(offset) {
		panic("The offset is missing, so the row has no score.")
	}
	return offset
}

func plus(a, b float64) float64 {
	return a + b
}

func minus(a, b float64) float64 {
	return a - b
}

// times rounds the product, so that no addition can fuse with it.
func times(a, b float64) float64 {
	return float64(a * b)
}

// ratio takes a negative zero for a plain one.
func ratio(a, b float64) float64 {
	if b == 0 {
		return a * math.Inf(1)
	}
	return a / b
}

func least(a, b float64) float64 {
	if a < b || math.IsNaN(a) {
		return a
	}
	return b
}

func greatest(a, b float64) float64 {
	if a > b || math.IsNaN(a) {
		return a
	}
	return b
}

func logit(share, floor float64) float64 {
	return math.Log(math.Max(share, floor) / math.Max(1-share, floor))
}

// interpolate goes along straight lines between the knots x0, y0, x1, y1, ...
func interpolate(value float64, knots []float64) float64 {
	x := math.Max(value, knots[0])
	for at := 0; at+2 < len(knots); at += 2 {
		if x < knots[at+2] {
			slope := (knots[at+3] - knots[at+1]) / (knots[at+2] - knots[at])
			return times(slope, x-knots[at]) + knots[at+1]
		}
	}
	return knots[len(knots)-1]
}

func oneOf(value *string, categories ...string) bool {
	for _, category := range categories {
		if value != nil && *value == category {
			return true
		}
	}
	return false
}

// day returns the midnight, in UTC, that begins the value's day.
func day(value *time.Time) time.Time {
	return value.Truncate(24 * time.Hour)
}

func date(year int, month time.Month, dayOfMonth int) time.Time {
	return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
}

// instant returns the value to the microsecond.
func instant(value *time.Time) time.Time {
	return value.Truncate(time.Microsecond)
}

func utc(year int, month time.Month, dayOfMonth, hour, minute, second, microsecond int) time.Time {
	return time.Date(year, month, dayOfMonth, hour, minute, second, 1000*microsecond, time.UTC)
}

type tableNode struct {
	slot, members    int32
	threshold        float64
	yes, no, missing int32
}

// leaf walks down from a node. A negative way leads to the leaf ^way.
func leaf(nodes []tableNode, sets []uint16, x []float64, root int) int {
	at := int32(root)
	for at >= 0 {
		node := &nodes[at]
		value := x[node.slot]
		passes := value <= node.threshold
		if math.IsNaN(value) {
			at = node.missing
			continue
		}
		if node.members >= 0 {
			code := int32(value)
			passes = sets[node.members+code/16]>>(code%16)&1 == 1
		}
		at = node.no
		if passes {
			at = node.yes
		}
	}
	return int(^at)
}

// shapley returns each slot's Shapley value, as in TreeSHAP. A leg is all that a leaf's path asks of one slot.
// A share z of the training rows pass it, and o is 1 if this row does. With f(t) = z (1 - t) + o t, the leg
// gets value * (o - z) * the integral from 0 to 1 of the product of the other legs' f(t).
func shapley(nodes []tableNode, sets []uint16, x, paths, legs, points []float64) []float64 {
	type testedLeg struct {
		slot int
		o, z float64
	}
	parts, path := make([]float64, len(x)), make([]testedLeg, 0, len(x))
	for ; len(paths) > 0; paths = paths[3+len(path):] {
		path = path[:0]
		for _, position := range paths[3 : 3+int(paths[1])] {
			leg := legs[3*int(position):]
			path = append(path, testedLeg{int(leg[1]), float64(leaf(nodes, sets, x, int(leg[0]))), leg[2]})
		}
		for first, k := 2*int(paths[2]), 0; k < len(path); k += 2 {
			t, product := points[first+k], paths[0]*points[first+k+1]
			for _, leg := range path {
				product *= leg.z*(1-t) + leg.o*t
			}
			if product == 0 {
				continue
			}
			for _, leg := range path {
				parts[leg.slot] += product * (leg.o - leg.z) / (leg.z*(1-t) + leg.o*t)
			}
		}
	}
	return parts
}

// spread adds amounts into totals. A link is an amount's position, a total's position and a factor.
func spread(amounts, links []float64, count int) []float64 {
	totals := make([]float64, count)
	for ; len(links) > 0 && links[2] > 0; links = links[3:] {
		totals[int(links[1])] += amounts[int(links[0])] * links[2]
	}
	return totals
}

// largest returns the texts of the largest pushes above 0. They count in whole grains, so that rounding
// breaks no tie.
func largest(pushes []float64, grain float64, top int, texts []string) (found []string) {
	for len(found) < top {
		best, most := -1, 0.0
		for at, push := range pushes {
			if grains := math.Floor(push/grain + 0.5); grains > most {
				best, most = at, grains
			}
		}
		if best < 0 {
			break
		}
		found, pushes[best] = append(found, texts[best]), 0
	}
	return found
}

// textCode returns a category's position. All unseen ones come after the last.
func textCode(value *string, codes map[string]int) float64 {
	if value == nil {
		return math.NaN()
	}
	if code, isKnown := codes[*value]; isKnown {
		return float64(code)
	}
	return float64(len(codes))
}

// numberCode returns a category's position. All unseen ones come after the last.
func numberCode(value float64, codes map[float64]int) float64 {
	if math.IsNaN(value) {
		return math.NaN()
	}
	if code, isKnown := codes[value]; isKnown {
		return float64(code)
	}
	return float64(len(codes))
}

func flagCode(value *bool) float64 {
	switch {
	case value == nil:
		return math.NaN()
	case *value:
		return 1
	}
	return 0
}

// dayNumber returns days since 1970.
func dayNumber(value *time.Time) float64 {
	if value == nil {
		return math.NaN()
	}
	return float64(day(value).Unix() / 86400)
}

// timeOfDay returns microseconds since midnight.
func timeOfDay(value *time.Time) float64 {
	if value == nil {
		return math.NaN()
	}
	return float64(value.Sub(day(value)).Microseconds())
}

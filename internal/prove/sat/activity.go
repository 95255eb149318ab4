package sat

// activityHeap orders variables by how often they took part in recent conflicts.
type activityHeap struct {
	heap     []int32
	position []int32 // by variable; -1 while outside the heap
	activity []uint64
	step     uint64
}

// Activities are integers, since floating point may be fused differently on another host and change the search.
const (
	firstStep   = 1 << 10
	rescaleAt   = 1 << 56
	rescaleBits = 40
)

func (h *activityHeap) add(v int32) {
	h.position = append(h.position, -1)
	h.activity = append(h.activity, 0)
	h.restore(v)
}

func (h *activityHeap) restore(v int32) {
	if h.position[v] < 0 {
		h.heap = append(h.heap, v)
		h.rise(v, int32(len(h.heap)-1))
	}
}

func (h *activityHeap) bump(v int32) {
	h.activity[v] += h.step + firstStep
	if at := h.position[v]; at >= 0 {
		h.rise(v, at)
	}
}

// decay makes all earlier bumps count for less, by making later ones larger.
func (h *activityHeap) decay() {
	h.step += (h.step + firstStep) / 16
	if h.step > rescaleAt {
		h.step >>= rescaleBits
		for v := range h.activity {
			h.activity[v] >>= rescaleBits
		}
	}
}

func (h *activityHeap) place(v, at int32) { h.heap[at], h.position[v] = v, at }

func (h *activityHeap) rise(v, at int32) {
	for at > 0 {
		parent := (at - 1) / 2
		if h.activity[h.heap[parent]] >= h.activity[v] {
			break
		}
		h.place(h.heap[parent], at)
		at = parent
	}
	h.place(v, at)
}

func (h *activityHeap) pop() int32 {
	size := int32(len(h.heap) - 1)
	top, last := h.heap[0], h.heap[size]
	h.heap = h.heap[:size]
	h.position[top] = -1
	if size == 0 {
		return top
	}
	at := int32(0)
	for child := int32(1); child < size; child = 2*at + 1 {
		if child+1 < size && h.activity[h.heap[child+1]] > h.activity[h.heap[child]] {
			child++
		}
		if h.activity[h.heap[child]] <= h.activity[last] {
			break
		}
		h.place(h.heap[child], at)
		at = child
	}
	h.place(last, at)
	return top
}

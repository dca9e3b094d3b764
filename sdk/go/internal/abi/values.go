// Package abi has what the bindings from wit-bindgen need to run. The build points their imports
// of Go's runtime and of wit-bindgen's own module here, so that a plugin downloads nothing.
package abi

// The tags of an Option and of a Result, as the canonical ABI numbers them.
const (
	OptionNone, OptionSome = 0, 1
	ResultOk, ResultErr    = 0, 1
)

// Unit stands for a missing payload.
type Unit struct{}

// Tuple2 is WIT's tuple of two.
type Tuple2[A, B any] struct {
	F0 A
	F1 B
}

// Option is WIT's option.
type Option[T any] struct {
	tag   uint8
	value T
}

func None[T any]() Option[T]        { return Option[T]{tag: OptionNone} }
func Some[T any](value T) Option[T] { return Option[T]{OptionSome, value} }

func (o Option[T]) Tag() uint8   { return o.tag }
func (o Option[T]) IsSome() bool { return o.tag == OptionSome }

// Some returns the value, or the zero value if there is none.
func (o Option[T]) Some() T { return o.value }

// Result is WIT's result.
type Result[T, E any] struct {
	tag   uint8
	value T
	err   E
}

func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{tag: ResultOk, value: value} }
func Err[T, E any](err E) Result[T, E]  { return Result[T, E]{tag: ResultErr, err: err} }

func (r Result[T, E]) Tag() uint8  { return r.tag }
func (r Result[T, E]) IsErr() bool { return r.tag == ResultErr }
func (r Result[T, E]) Ok() T       { return r.value }
func (r Result[T, E]) Err() E      { return r.err }

// A Handle is the index of one of the host's resources. It is 0 once it is given away or dropped.
type Handle struct{ index int32 }

func MakeHandle(index int32) *Handle { return &Handle{index} }

func (h *Handle) Use() int32      { return h.index }
func (h *Handle) Set(index int32) { h.index = index }
func (h *Handle) Take() int32     { return h.TakeOrNil() }

func (h *Handle) TakeOrNil() int32 {
	index := h.index
	h.index = 0
	return index
}

// AddCleanup does nothing. The SDK drops resources itself, since the host needs a child dropped
// before its parent, and the garbage collector keeps to no order.
func AddCleanup[T any](*T, func(int), int) {}

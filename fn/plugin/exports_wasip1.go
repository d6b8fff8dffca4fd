package plugin

import (
	"encoding/json"
	"errors"
	"unsafe"
)

// The host fills the buffer that it asked for, calls an export, and reads the
// JSON reply, whose address and length come back in one word. Built modules
// outlive releases, so a change to this exchange needs exports with new names.

// input and output keep what the host addresses from being collected.
var input, output []byte

type reply struct {
	Result  Result  `json:"result"`
	Summary string  `json:"summary,omitempty"`
	Error   *string `json:"error,omitempty"`
}

//go:wasmexport precast_v1_buffer
func buffer(size uint32) unsafe.Pointer {
	input = make([]byte, size)
	return unsafe.Pointer(unsafe.SliceData(input))
}

//go:wasmexport precast_v1_init
func initialize() uint64 {
	if registered == nil {
		return fail(errors.New("no plugin is registered: call plugin.Register from an init function, not from main"))
	}
	if err := registered.Init(string(input)); err != nil {
		return fail(err)
	}
	return send(reply{})
}

// execute finds the objects after the request, not in it, which saves scanning them.
//
//go:wasmexport precast_v1_execute
func execute(objectAt, oldObjectAt uint32) uint64 {
	var request Request
	if err := json.Unmarshal(input[:objectAt], &request); err != nil {
		return fail(err)
	}
	if objectAt < oldObjectAt {
		request.Object = input[objectAt:oldObjectAt:oldObjectAt]
	}
	if int(oldObjectAt) < len(input) {
		request.OldObject = input[oldObjectAt:]
	}
	result, err := registered.Execute(request)
	if err != nil {
		return fail(err)
	}
	return send(reply{Result: result, Summary: registered.Summary()})
}

func fail(err error) uint64 {
	message := err.Error()
	return send(reply{Error: &message})
}

func send(r reply) uint64 {
	var err error
	if output, err = json.Marshal(r); err != nil {
		return fail(err)
	}
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(output))))<<32 | uint64(len(output))
}

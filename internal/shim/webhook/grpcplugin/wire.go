package grpcplugin

import (
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"precast.dev/precast/fn/plugin"
)

const executeMethod = "/plugin.Plugin/Execute"

// call is the message AdmissionReview{bytes review=1; string configuration=2; bool dryRun=3}.
type call struct {
	review        []byte
	configuration string
	dryRun        bool
}

func (c *call) marshal() []byte {
	data := protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), c.review)
	data = protowire.AppendString(protowire.AppendTag(data, 2, protowire.BytesType), c.configuration)
	return protowire.AppendVarint(protowire.AppendTag(data, 3, protowire.VarintType), protowire.EncodeBool(c.dryRun))
}

// reply is the message AdmissionResponse{bytes response=1; string error=2}.
type reply struct {
	response string
	failure  string
}

func (r *reply) unmarshal(data []byte) error {
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		value := data[protowire.SizeTag(number):size]
		switch {
		case kind == protowire.BytesType && number == 1:
			r.response, _ = protowire.ConsumeString(value)
		case kind == protowire.BytesType && number == 2:
			r.failure, _ = protowire.ConsumeString(value)
		}
		data = data[size:]
	}
	return nil
}

// result decodes the plugin's verdict. A reply without an explicit "allowed" is an error, not a denial.
func (r *reply) result() (plugin.Result, error) {
	if r.failure != "" {
		return plugin.Result{}, fmt.Errorf("the plugin reports: %s", r.failure)
	}
	if r.response == "" {
		return plugin.Result{}, errors.New("the reply is empty")
	}
	var answer struct {
		plugin.Result
		Allowed *bool `json:"allowed"`
	}
	if err := json.Unmarshal([]byte(r.response), &answer); err != nil {
		return plugin.Result{}, fmt.Errorf("the reply is not a result in JSON: %w", err)
	}
	if answer.Allowed == nil {
		return plugin.Result{}, errors.New(`the reply lacks "allowed"`)
	}
	answer.Result.Allowed = *answer.Allowed
	return answer.Result, nil
}

// codec encodes the two protobuf messages by hand, which avoids generated code.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(message any) ([]byte, error) {
	if c, ok := message.(*call); ok {
		return c.marshal(), nil
	}
	return nil, fmt.Errorf("cannot send a %T", message)
}

func (codec) Unmarshal(data []byte, message any) error {
	if r, ok := message.(*reply); ok {
		return r.unmarshal(data)
	}
	return fmt.Errorf("cannot receive a %T", message)
}

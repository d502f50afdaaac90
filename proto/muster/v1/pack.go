package musterv1

import (
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// Pack wraps m for a frame. Its type URL is a slash and the full name, the
// shortest that protobuf libraries accept; any prefix is understood on receipt.
func Pack(m proto.Message) (*anypb.Any, error) {
	name := m.ProtoReflect().Descriptor().FullName()
	value, err := proto.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", name, err)
	}
	return &anypb.Any{TypeUrl: "/" + string(name), Value: value}, nil
}

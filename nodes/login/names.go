package login

import (
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// requestNames lists the cases of answer.
var requestNames = sync.OnceValue(func() (names []protoreflect.FullName) {
	for _, m := range []proto.Message{
		&musterv1.ListZones{}, &musterv1.SignIn{}, &musterv1.RefreshToken{}, &musterv1.SignOut{}, &musterv1.LinkAccount{}, &musterv1.GetAccount{},
	} {
		names = append(names, proto.MessageName(m))
	}
	return names
})

func errUnknown(name protoreflect.FullName) error {
	return musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "Login takes ListZones, SignIn, RefreshToken, SignOut, LinkAccount and GetAccount, not %s", name)
}

package openmatch

import (
	"encoding/hex"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// The bytes are written by hand from Open Match's field numbers. A key is 8 times the number,
// plus 0 for a varint, 1 for a double or 2 for a length. "61" is "a", and "0a016b" the map key "k".
const (
	one, two = "000000000000f03f", "0000000000000040"
	anyEntry = "05 0a016b 1200"
	second   = "02 0801"
	secondAt = `"1970-01-01T00:00:01Z"`
)

var samples = []struct{ message, bytes, json string }{
	{"Ticket", "0a0161 1a03 0a0162 2203 1a0163 2a" + anyEntry + "3205 0a016c 1200 3a" + second,
		`{"id":"a","assignment":{"connection":"b"},"search_fields":{"tags":["c"]},"extensions":{"k":{}},"persistent_field":{"l":{}},"create_time":` + secondAt + `}`},
	{"SearchFields", "0a0c 0a016b 11" + one + "1206 0a016b 120161 1a0162", `{"double_args":{"k":1},"string_args":{"k":"a"},"tags":["b"]}`},
	{"Assignment", "0a0161 22" + anyEntry, `{"connection":"a","extensions":{"k":{}}}`},
	{"DoubleRangeFilter", "0a0161 11" + two + "19" + one + "2001", `{"double_arg":"a","max":2,"min":1,"exclude":"MIN"}`},
	{"DoubleRangeFilter", "2002", `{"exclude":"MAX"}`},
	{"DoubleRangeFilter", "2003", `{"exclude":"BOTH"}`},
	{"DoubleRangeFilter", "", `{"exclude":"NONE"}`},
	{"StringEqualsFilter", "0a0161 120162", `{"string_arg":"a","value":"b"}`},
	{"TagPresentFilter", "0a0161", `{"tag":"a"}`},
	{"Pool", "0a0161 1203 0a0162 2203 0a0163 2a03 0a0164 32" + second + "3a02 0802",
		`{"name":"a","double_range_filters":[{"double_arg":"b"}],"string_equals_filters":[{"string_arg":"c"}],"tag_present_filters":[{"tag":"d"}],` +
			`"created_before":` + secondAt + `,"created_after":"1970-01-01T00:00:02Z"}`},
	{"MatchProfile", "0a0161 1a03 0a0162 2a" + anyEntry, `{"name":"a","pools":[{"name":"b"}],"extensions":{"k":{}}}`},
	{"Match", "0a0161 120162 1a0163 2203 0a0164 3a" + anyEntry + "4203 0a0165 4801",
		`{"match_id":"a","match_profile":"b","match_function":"c","tickets":[{"id":"d"}],"extensions":{"k":{}},"backfill":{"id":"e"},"allocate_gameserver":true}`},
	{"Backfill", "0a0161 1203 1a0162 1a" + anyEntry + "2205 0a016c 1200 2a" + second + "30 8080808020",
		`{"id":"a","search_fields":{"tags":["b"]},"extensions":{"k":{}},"persistent_field":{"l":{}},"create_time":` + secondAt + `,"generation":"8589934592"}`},
	{"FunctionConfig", "0a0161 10 c68a03 1801", `{"host":"a","port":50502,"type":"REST"}`},
	{"FunctionConfig", "", `{"type":"GRPC"}`},
	{"AssignmentGroup", "0a0161 0a0162 1203 0a0163", `{"ticket_ids":["a","b"],"assignment":{"connection":"c"}}`},
	{"AssignmentFailure", "0a0161 1001", `{"ticket_id":"a","cause":"TICKET_NOT_FOUND"}`},
	{"AssignmentFailure", "", `{"cause":"UNKNOWN"}`},
	{"DefaultEvaluationCriteria", "09" + two, `{"score":2}`},

	{"CreateTicketRequest", "0a03 0a0161", `{"ticket":{"id":"a"}}`},
	{"DeleteTicketRequest", "0a0161", `{"ticket_id":"a"}`},
	{"GetTicketRequest", "0a0161", `{"ticket_id":"a"}`},
	{"WatchAssignmentsRequest", "0a0161", `{"ticket_id":"a"}`},
	{"WatchAssignmentsResponse", "0a03 0a0161", `{"assignment":{"connection":"a"}}`},
	{"CreateBackfillRequest", "0a02 3001", `{"backfill":{"generation":1}}`},
	{"GetBackfillRequest", "0a0161", `{"backfill_id":"a"}`},
	{"UpdateBackfillRequest", "0a02 3001", `{"backfill":{"generation":1}}`},
	{"DeleteBackfillRequest", "0a0161", `{"backfill_id":"a"}`},
	{"AcknowledgeBackfillRequest", "0a0161 1203 0a0162", `{"backfill_id":"a","assignment":{"connection":"b"}}`},
	{"AcknowledgeBackfillResponse", "0a02 3001 1203 0a0161", `{"backfill":{"generation":1},"tickets":[{"id":"a"}]}`},

	{"FetchMatchesRequest", "0a03 0a0161 1203 0a0162", `{"config":{"host":"a"},"profile":{"name":"b"}}`},
	{"FetchMatchesResponse", "0a03 0a0161", `{"match":{"match_id":"a"}}`},
	{"AssignTicketsRequest", "0a03 0a0161", `{"assignments":[{"ticket_ids":["a"]}]}`},
	{"AssignTicketsResponse", "0a03 0a0161", `{"failures":[{"ticket_id":"a"}]}`},
	{"ReleaseTicketsRequest", "0a0161", `{"ticket_ids":["a"]}`},

	{"QueryTicketsRequest", "0a03 0a0161", `{"pool":{"name":"a"}}`},
	{"QueryTicketsResponse", "0a03 0a0161", `{"tickets":[{"id":"a"}]}`},
	{"QueryTicketIdsRequest", "0a03 0a0161", `{"pool":{"name":"a"}}`},
	{"QueryTicketIdsResponse", "0a0161", `{"ids":["a"]}`},
	{"QueryBackfillsRequest", "0a03 0a0161", `{"pool":{"name":"a"}}`},
	{"QueryBackfillsResponse", "0a02 3001", `{"backfills":[{"generation":1}]}`},

	{"RunRequest", "0a03 0a0161", `{"profile":{"name":"a"}}`},
	{"RunResponse", "0a03 0a0161", `{"proposal":{"match_id":"a"}}`},
	{"EvaluateRequest", "0a03 0a0161", `{"match":{"match_id":"a"}}`},
	{"EvaluateResponse", "120161", `{"match_id":"a"}`},
}

func TestEveryFieldHasOpenMatchsNumberAndName(t *testing.T) {
	tested := map[protoreflect.FullName]bool{}
	for _, s := range samples {
		kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("openmatch." + s.message))
		if err != nil {
			t.Fatal(err)
		}
		m := kind.New().Interface()
		if err := protojson.Unmarshal([]byte(s.json), m); err != nil {
			t.Fatalf("%s: %v", s.message, err)
		}
		got, err := proto.Marshal(m)
		if want := strings.ReplaceAll(s.bytes, " ", ""); err != nil || hex.EncodeToString(got) != want {
			t.Errorf("%s is %x, want %s (%v)", s.message, got, want, err)
		}
		m.ProtoReflect().Range(func(f protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
			tested[f.FullName()] = true
			return true
		})
	}
	protoregistry.GlobalFiles.RangeFilesByPackage("openmatch", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Messages().Len() {
			for fields, j := file.Messages().Get(i).Fields(), 0; j < fields.Len(); j++ {
				if !tested[fields.Get(j).FullName()] {
					t.Errorf("no sample has %s", fields.Get(j).FullName())
				}
			}
		}
		return true
	})
}

package gpu

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The fields of `nvidia-smi --help-query-gpu` that are asked for. Without their
// units they are percentages, a count, and MiB.
const (
	fieldBusy     = "utilization.gpu"
	fieldEncoder  = "utilization.encoder"
	fieldSessions = "encoder.stats.sessionCount"
	fieldUsed     = "memory.used"
	fieldTotal    = "memory.total"
)

const (
	maxOutput  = 64 << 10
	maxDevices = 64
)

// unknownField is how a driver refuses the whole query for one field that is newer than it.
var unknownField = regexp.MustCompile(`Field "([^"]+)" is not a valid field to query`)

var validUUID = regexp.MustCompile(`^GPU-[0-9A-Za-z-]{1,64}$`)

// device is one line of an answer.
type device struct {
	index, uuid string
	// values lacks the fields for which the card gave a word in brackets, such as [N/A].
	values map[string]float64
	faulty bool
}

// smi runs nvidia-smi, one call at a time.
type smi struct {
	program string
	fields  []string // those that the driver has not refused
}

func newSMI(program string) *smi {
	return &smi{program, []string{fieldBusy, fieldEncoder, fieldSessions, fieldUsed, fieldTotal}}
}

// query may return devices with an error: one card's failure leaves the others' lines.
func (s *smi) query(ctx context.Context) ([]device, error) {
	for {
		out, err := s.run(ctx)
		if refusal := unknownField.FindStringSubmatch(out); refusal != nil {
			if i := slices.Index(s.fields, refusal[1]); i >= 0 {
				s.fields = slices.Delete(s.fields, i, i+1)
				continue
			}
		}
		devices, rest := parse(out, s.fields)
		if err == nil && len(devices) == 0 {
			err = errors.New("it lists no GPU")
		}
		if err != nil {
			err = fmt.Errorf("%w: %.200q", err, rest)
		}
		return devices, err
	}
}

func (s *smi) run(ctx context.Context) (string, error) {
	fields := strings.Join(append([]string{"index", "uuid"}, s.fields...), ",")
	cmd := exec.CommandContext(ctx, s.program, "--query-gpu="+fields, "--format=csv,noheader,nounits")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MUSTER_") })
	var out head
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &out, time.Second
	err := cmd.Run()
	return string(out), err
}

// parse returns the devices, and the lines that describe none.
func parse(out string, fields []string) (devices []device, rest string) {
	for line := range strings.Lines(out) {
		d, ok := parseLine(line, fields)
		if !ok {
			rest += line
		} else if len(devices) < maxDevices && !slices.ContainsFunc(devices, func(other device) bool { return other.index == d.index }) {
			devices = append(devices, d)
		}
	}
	return devices, strings.TrimSpace(rest)
}

func parseLine(line string, fields []string) (d device, ok bool) {
	cells := strings.Split(line, ",")
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	if _, err := strconv.ParseUint(cells[0], 10, 16); err != nil || len(cells) != 2+len(fields) {
		return d, false
	}
	d = device{index: cells[0], values: map[string]float64{}}
	if validUUID.MatchString(cells[1]) {
		d.uuid = cells[1]
	}
	d.faulty = slices.Contains(cells, "[GPU requires reset]") || slices.Contains(cells, "[GPU is lost]")
	for i, field := range fields {
		if v, err := strconv.ParseFloat(cells[2+i], 64); err == nil && v >= 0 && !math.IsInf(v, 0) {
			d.values[field] = v
		}
	}
	return d, true
}

// head keeps the first maxOutput bytes.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxOutput-len(*h))]...)
	return len(p), nil
}

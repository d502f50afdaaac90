package tiled

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// MaxTiles bounds the cells of all the tile layers of a map together.
const MaxTiles = 16 << 20

// tiles returns exactly count global ids, and unpacks no more than they take.
func (l *layer) tiles(count int) ([]uint32, error) {
	var (
		ids []uint32
		err error
	)
	switch l.Encoding {
	case "", "csv":
		err = json.Unmarshal(l.Data, &ids)
	case "base64":
		ids, err = l.unpack(count)
	default:
		err = fmt.Errorf("the encoding %q is unknown", l.Encoding)
	}
	if err == nil && len(ids) != count {
		err = fmt.Errorf("they are not the %d that the map's size calls for", count)
	}
	if err != nil {
		return nil, fmt.Errorf("its tiles cannot be read (%w); save the map again from Tiled", err)
	}
	return ids, nil
}

func (l *layer) unpack(count int) ([]uint32, error) {
	var packed []byte
	err := json.Unmarshal(l.Data, &packed)
	if err != nil {
		return nil, err
	}
	var r io.Reader = bytes.NewReader(packed)
	switch l.Compression {
	case "":
	case "zlib":
		r, err = zlib.NewReader(r)
	case "gzip":
		r, err = gzip.NewReader(r)
	case "zstd":
		var d *zstd.Decoder
		if d, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(4*MaxTiles)); err == nil {
			defer d.Close()
			r = d
		}
	default:
		err = fmt.Errorf("the compression %q is unknown", l.Compression)
	}
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(io.LimitReader(r, 4*int64(count+1))) // one more shows that there are too many
	ids := make([]uint32, len(raw)/4)
	for i := range ids {
		ids[i] = binary.LittleEndian.Uint32(raw[4*i:])
	}
	return ids, err
}

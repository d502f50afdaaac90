using System;

namespace Muster.Protobuf
{
    /// <summary>
    /// Reads protobuf's wire format from a part of an array. Every method throws <see cref="MalformedException"/>
    /// for what does not fit, and checks a length against the bytes that are left before it uses it.
    /// </summary>
    public struct Reader
    {
        /// <summary>How deep messages may nest. A map's entry counts as one.</summary>
        public const int MaxDepth = 100;

        readonly byte[] buffer;
        readonly int end;
        int position;
        int depth;

        public Reader(byte[] buffer, int offset, int count)
        {
            CheckRange(buffer, offset, count);
            this.buffer = buffer;
            position = offset;
            end = offset + count;
            depth = 0;
        }

        public byte[] Buffer { get { return buffer; } }

        /// <summary>The index in Buffer of the next byte.</summary>
        public int Position { get { return position; } }

        public int Remaining { get { return end - position; } }

        public bool AtEnd { get { return position == end; } }

        internal static void CheckRange(byte[] buffer, int offset, int count)
        {
            if (buffer == null) throw new ArgumentNullException(nameof(buffer));
            if (offset < 0 || count < 0 || count > buffer.Length - offset) throw new ArgumentOutOfRangeException(nameof(count));
        }

        /// <summary>Returns a field's number times 8, plus its wire type.</summary>
        public uint ReadTag()
        {
            ulong tag = ReadUInt64();
            if (tag < 8 || tag > uint.MaxValue) throw new MalformedException("a field's number is out of range");
            return (uint)tag;
        }

        /// <summary>Reads a varint.</summary>
        public ulong ReadUInt64()
        {
            ulong value = 0;
            for (int shift = 0; ; shift += 7)
            {
                byte next = buffer[Take(1)];
                if (shift == 63 && next > 1) throw new MalformedException("a varint is over 64 bits");
                value |= (ulong)(next & 0x7f) << shift;
                if (next < 0x80) return value;
            }
        }

        public long ReadInt64() { return unchecked((long)ReadUInt64()); }

        public uint ReadUInt32() { return unchecked((uint)ReadUInt64()); }

        public int ReadInt32() { return unchecked((int)ReadUInt64()); }

        public bool ReadBool() { return ReadUInt64() != 0; }

        public int ReadSInt32()
        {
            uint zigzag = ReadUInt32();
            return (int)(zigzag >> 1) ^ -(int)(zigzag & 1);
        }

        public long ReadSInt64()
        {
            ulong zigzag = ReadUInt64();
            return (long)(zigzag >> 1) ^ -(long)(zigzag & 1);
        }

        public uint ReadFixed32()
        {
            int at = Take(4);
            return buffer[at] | (uint)buffer[at + 1] << 8 | (uint)buffer[at + 2] << 16 | (uint)buffer[at + 3] << 24;
        }

        public ulong ReadFixed64()
        {
            ulong low = ReadFixed32();
            return low | (ulong)ReadFixed32() << 32;
        }

        public int ReadSFixed32() { return unchecked((int)ReadFixed32()); }

        public long ReadSFixed64() { return unchecked((long)ReadFixed64()); }

        public float ReadFloat() { return new FloatBits { Bits = ReadFixed32() }.Value; }

        public double ReadDouble() { return BitConverter.Int64BitsToDouble(ReadSFixed64()); }

        /// <summary>Reads a length and passes so many bytes, which it returns without a copy.</summary>
        public Reader ReadDelimited()
        {
            ulong length = ReadUInt64();
            if (length > (ulong)Remaining) throw new MalformedException("a length goes past the end");
            return new Reader(buffer, Take((int)length), (int)length) { depth = depth };
        }

        /// <summary>Is ReadDelimited for a message, which counts against MaxDepth.</summary>
        public Reader ReadNested()
        {
            Reader inner = ReadDelimited();
            inner.Descend();
            return inner;
        }

        /// <summary>Merges a nested message into one that exists.</summary>
        public void ReadMessage(IMessage into)
        {
            Reader inner = ReadNested();
            into.MergeFrom(ref inner);
        }

        public void ReadBytes(Bytes into)
        {
            Reader data = ReadDelimited();
            into.Set(buffer, data.position, data.Remaining);
        }

        /// <summary>Returns last, which may be null, if it is equal to what is read. The text must be UTF-8.</summary>
        public string ReadString(string last)
        {
            Reader text = ReadDelimited();
            return Strings.Decode(buffer, text.position, text.Remaining, last);
        }

        /// <summary>Passes the value that follows this tag.</summary>
        public void Skip(uint tag)
        {
            switch (tag & 7)
            {
                case 0: ReadUInt64(); break;
                case 1: Take(8); break;
                case 2: ReadDelimited(); break;
                case 3: SkipGroup(tag + 1); break;
                case 5: Take(4); break;
                default: throw new MalformedException("a field has no valid wire type");
            }
        }

        void SkipGroup(uint endTag)
        {
            Descend();
            for (uint tag = ReadTag(); tag != endTag; tag = ReadTag()) Skip(tag);
            depth--;
        }

        void Descend()
        {
            if (++depth > MaxDepth) throw new MalformedException("messages nest more than " + MaxDepth + " deep");
        }

        int Take(int count)
        {
            if (count > end - position) throw new MalformedException("the bytes end inside a field");
            position += count;
            return position - count;
        }
    }
}

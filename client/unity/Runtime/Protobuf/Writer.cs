using System;
using System.Text;

namespace Muster.Protobuf
{
    /// <summary>Writes protobuf's wire format into a buffer that grows, and that Reset keeps.</summary>
    public sealed class Writer
    {
        byte[] buffer = new byte[256];
        int length;
        int depth;

        /// <summary>Its first Length bytes are what was written. A later write may replace it.</summary>
        public byte[] Buffer { get { return buffer; } }

        public int Length { get { return length; } }

        public void Reset() { length = depth = 0; }

        public byte[] ToArray()
        {
            var copy = new byte[length];
            System.Buffer.BlockCopy(buffer, 0, copy, 0, length);
            return copy;
        }

        /// <summary>Whether a field without presence is left out. Negative zero is not.</summary>
        public static bool IsZero(double value) { return BitConverter.DoubleToInt64Bits(value) == 0; }

        /// <summary>Writes a field's number times 8, plus its wire type, and returns this for the value.</summary>
        public Writer Tag(uint tag)
        {
            WriteUInt64(tag);
            return this;
        }

        /// <summary>Writes a varint.</summary>
        public void WriteUInt64(ulong value)
        {
            Reserve(10);
            for (; value >= 0x80; value >>= 7) buffer[length++] = (byte)(value & 0x7f | 0x80);
            buffer[length++] = (byte)value;
        }

        public void WriteInt64(long value) { WriteUInt64(unchecked((ulong)value)); }

        public void WriteUInt32(uint value) { WriteUInt64(value); }

        public void WriteInt32(int value) { WriteInt64(value); }

        public void WriteBool(bool value) { WriteUInt64(value ? 1u : 0u); }

        public void WriteSInt32(int value) { WriteSInt64(value); }

        public void WriteSInt64(long value) { WriteInt64(value << 1 ^ value >> 63); }

        public void WriteFixed32(uint value)
        {
            Reserve(4);
            for (int shift = 0; shift < 32; shift += 8) buffer[length++] = (byte)(value >> shift & 0xff);
        }

        public void WriteFixed64(ulong value)
        {
            WriteFixed32((uint)(value & uint.MaxValue));
            WriteFixed32((uint)(value >> 32));
        }

        public void WriteSFixed32(int value) { WriteFixed32(unchecked((uint)value)); }

        public void WriteSFixed64(long value) { WriteFixed64(unchecked((ulong)value)); }

        public void WriteFloat(float value) { WriteFixed32(new FloatBits { Value = value }.Bits); }

        public void WriteDouble(double value) { WriteSFixed64(BitConverter.DoubleToInt64Bits(value)); }

        /// <summary>Null is empty, and half a surrogate pair becomes U+FFFD.</summary>
        public void WriteString(string value)
        {
            value = value ?? "";
            int count = Encoding.UTF8.GetByteCount(value);
            WriteInt32(count);
            Reserve(count);
            length += Encoding.UTF8.GetBytes(value, 0, value.Length, buffer, length);
        }

        /// <summary>Null is empty.</summary>
        public void WriteBytes(Bytes value)
        {
            WriteInt32(value == null ? 0 : value.Length);
            if (value != null) WriteRaw(value.Buffer, 0, value.Length);
        }

        /// <summary>Writes a nested message, of which null is empty.</summary>
        public void WriteMessage(IMessage value)
        {
            int start = BeginNested();
            if (value != null) value.WriteTo(this);
            EndNested(start);
        }

        /// <summary>Writes bytes with no length before them.</summary>
        public void WriteRaw(byte[] data, int offset, int count)
        {
            Reader.CheckRange(data, offset, count);
            Reserve(count);
            System.Buffer.BlockCopy(data, offset, buffer, length, count);
            length += count;
        }

        /// <summary>Starts a value whose length comes before it. Give the result to EndDelimited.</summary>
        public int BeginDelimited()
        {
            Reserve(1);
            return ++length;
        }

        public void EndDelimited(int start)
        {
            int count = length - start, extra = 0;
            for (int rest = count >> 7; rest > 0; rest >>= 7) extra++;
            if (extra > 0)
            {
                Reserve(extra);
                System.Buffer.BlockCopy(buffer, start, buffer, start + extra, count);
                length += extra;
            }
            for (start--; count >= 0x80; count >>= 7) buffer[start++] = (byte)(count & 0x7f | 0x80);
            buffer[start] = (byte)count;
        }

        /// <summary>Is BeginDelimited for a message. Give the result to EndNested.</summary>
        /// <exception cref="InvalidOperationException">It is deeper than a Reader accepts.</exception>
        public int BeginNested()
        {
            if (++depth > Reader.MaxDepth)
            {
                throw new InvalidOperationException("messages nest more than " + Reader.MaxDepth + " deep, or one holds itself");
            }
            return BeginDelimited();
        }

        public void EndNested(int start)
        {
            depth--;
            EndDelimited(start);
        }

        void Reserve(int count)
        {
            if (count > buffer.Length - length) Array.Resize(ref buffer, Math.Max(checked(length + count), 2 * buffer.Length));
        }
    }
}

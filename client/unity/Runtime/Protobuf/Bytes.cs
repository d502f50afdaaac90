using System;

namespace Muster.Protobuf
{
    /// <summary>The value of a bytes field: the first Length bytes of a Buffer that is used again.</summary>
    public sealed class Bytes
    {
        /// <summary>It may be longer than Length, and Set may replace it.</summary>
        public byte[] Buffer { get; private set; } = Array.Empty<byte>();

        public int Length { get; private set; }

        /// <summary>Makes a copy, so that an array can be assigned to a field.</summary>
        public static implicit operator Bytes(byte[] data)
        {
            if (data == null) return null;
            var copy = new Bytes();
            copy.Set(data, 0, data.Length);
            return copy;
        }

        public void Clear() { Length = 0; }

        /// <summary>Copies other, of which null is empty.</summary>
        public void Set(Bytes other)
        {
            if (other == null) Clear();
            else Set(other.Buffer, 0, other.Length);
        }

        /// <summary>Copies a part of data.</summary>
        public void Set(byte[] data, int offset, int count)
        {
            Reader.CheckRange(data, offset, count);
            if (count > Buffer.Length) Buffer = new byte[Math.Max(count, 2 * Buffer.Length)];
            System.Buffer.BlockCopy(data, offset, Buffer, 0, count);
            Length = count;
        }

        public byte[] ToArray()
        {
            var copy = new byte[Length];
            System.Buffer.BlockCopy(Buffer, 0, copy, 0, Length);
            return copy;
        }
    }
}

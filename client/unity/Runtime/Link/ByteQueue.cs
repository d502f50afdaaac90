using System;

namespace Muster
{
    /// <summary>Bytes that are added at the end and taken from the start, in one array that is used again.</summary>
    sealed class ByteQueue
    {
        public byte[] Buffer { get; private set; } = new byte[1024];

        public int Start { get; private set; }

        public int Count { get; private set; }

        public int End => Start + Count;

        public byte this[int index] => Buffer[Start + index];

        /// <summary>Makes room after End. It may replace Buffer and move Start.</summary>
        public void Reserve(int room)
        {
            if (room <= Buffer.Length - End) return;
            // Sliding a queue that is nearly full would cost its whole length for every few bytes.
            bool slide = room <= Buffer.Length - Count && Count <= Buffer.Length / 2;
            byte[] to = slide ? Buffer : new byte[2 * (Count + room)];
            System.Buffer.BlockCopy(Buffer, Start, to, 0, Count);
            Buffer = to;
            Start = 0;
        }

        /// <summary>Counts bytes that were written after End.</summary>
        public void Grow(int count) => Count += count;

        public void Add(byte value)
        {
            Reserve(1);
            Buffer[Start + Count++] = value;
        }

        public void Add(byte[] data, int offset, int count)
        {
            Reserve(count);
            System.Buffer.BlockCopy(data, offset, Buffer, End, count);
            Count += count;
        }

        public void AddBigEndian(ulong value, int size)
        {
            Reserve(size);
            BigEndian.Write(Buffer, End, size, value);
            Count += size;
        }

        public void Drop(int count)
        {
            Count -= count;
            Start = Count == 0 ? 0 : Start + count;
        }

        /// <summary>Moves up to count bytes out, and returns how many.</summary>
        public int Take(byte[] into, int offset, int count)
        {
            count = Math.Min(count, Count);
            System.Buffer.BlockCopy(Buffer, Start, into, offset, count);
            Drop(count);
            return count;
        }

        public void Clear() => Drop(Count);
    }

    static class BigEndian
    {
        public static ulong Read(byte[] data, int offset, int size)
        {
            ulong value = 0;
            for (int i = 0; i < size; i++) value = value << 8 | data[offset + i];
            return value;
        }

        public static void Write(byte[] data, int offset, int size, ulong value)
        {
            for (int i = size - 1; i >= 0; i--, value >>= 8) data[offset + i] = (byte)(value & 0xff);
        }
    }
}

using System;

namespace Muster
{
    /// <summary>
    /// The authenticator of RFC 8439. Numbers modulo 2^130 - 5 are five limbs of 26 bits, so that
    /// sums of products fit 64 bits. No branch or index depends on a secret.
    /// </summary>
    sealed class Poly1305
    {
        const int Limbs = 5, BlockSize = 16;
        const ulong Mask = (1 << 26) - 1;

        readonly ulong[] r = new ulong[Limbs], h = new ulong[Limbs], spare = new ulong[Limbs];
        readonly byte[] s = new byte[BlockSize], padded = new byte[BlockSize];

        public static uint Word(byte[] data, int at) => data[at] | (uint)data[at + 1] << 8 | (uint)data[at + 2] << 16 | (uint)data[at + 3] << 24;

        public static void PutWord(byte[] data, int at, uint word)
        {
            for (int i = 0; i < 4; i++) data[at + i] = (byte)(word >> 8 * i & 0xff);
        }

        /// <summary>Takes the first 32 bytes of key, which is for one message only.</summary>
        public void Begin(byte[] key)
        {
            for (int i = 0; i < BlockSize; i += 4) PutWord(padded, i, Word(key, i) & (i == 0 ? 0x0fffffffu : 0x0ffffffcu));
            Array.Clear(r, 0, Limbs);
            Array.Clear(h, 0, Limbs);
            AddLimbs(r, padded, 0);
            Buffer.BlockCopy(key, BlockSize, s, 0, BlockSize);
        }

        /// <summary>Adds data, and zeros up to a whole block.</summary>
        public void AddPadded(byte[] data, int offset, int count)
        {
            for (; count >= BlockSize; offset += BlockSize, count -= BlockSize) AddBlock(data, offset);
            if (count == 0) return;
            Array.Clear(padded, 0, BlockSize);
            Buffer.BlockCopy(data, offset, padded, 0, count);
            AddBlock(padded, 0);
        }

        public void Finish(byte[] tag, int at)
        {
            Carry(h);
            Carry(h);
            // h + 5 reaches 2^130 just if h is not below the prime, and is then h less the prime.
            ulong carry = 5;
            for (int i = 0; i < Limbs; i++)
            {
                carry += h[i];
                spare[i] = carry & Mask;
                carry >>= 26;
            }
            ulong keep = unchecked(carry - 1);
            for (int i = 0; i < Limbs; i++) h[i] = h[i] & keep | spare[i] & ~keep;

            ulong sum = h[0];
            for (int i = 0; i < 4; i++)
            {
                sum += (h[i + 1] << 26 - 6 * i) + Word(s, 4 * i);
                PutWord(tag, at + 4 * i, (uint)(sum & uint.MaxValue));
                sum >>= 32;
            }
        }

        /// <summary>A last block that is not whole has its 1 bit and its zeros in data already.</summary>
        public void AddBlock(byte[] data, int at, bool whole = true)
        {
            AddLimbs(h, data, at);
            if (whole) h[4] += 1 << 24;
            for (int i = 0; i < Limbs; i++)
            {
                ulong sum = 0;
                // What passes 2^130 comes round times 5.
                for (int j = 0; j < Limbs; j++) sum += h[j] * (j <= i ? r[i - j] : 5 * r[Limbs + i - j]);
                spare[i] = sum;
            }
            Carry(spare);
            for (int i = 0; i < Limbs; i++) h[i] = spare[i];
        }

        static void AddLimbs(ulong[] to, byte[] data, int at)
        {
            for (int i = 0; i < 4; i++) to[i] += Word(data, at + 3 * i) >> 2 * i & Mask;
            to[4] += Word(data, at + 12) >> 8;
        }

        static void Carry(ulong[] limbs)
        {
            ulong carry = 0;
            for (int i = 0; i < Limbs; i++)
            {
                carry += limbs[i];
                limbs[i] = carry & Mask;
                carry >>= 26;
            }
            limbs[0] += 5 * carry;
        }
    }
}

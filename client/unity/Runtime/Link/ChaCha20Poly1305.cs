namespace Muster
{
    /// <summary>The AEAD of RFC 8439 under one key, which Unity's class library lacks. It works in place and allocates nothing.</summary>
    sealed class ChaCha20Poly1305
    {
        public const int KeySize = 32, NonceSize = 12, TagSize = 16;

        readonly uint[] input = { 0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
        readonly uint[] mixed = new uint[16];
        readonly byte[] block = new byte[64];
        readonly Poly1305 mac = new Poly1305();

        public ChaCha20Poly1305(byte[] key)
        {
            for (int i = 0; i < KeySize / 4; i++) input[4 + i] = Poly1305.Word(key, 4 * i);
        }

        /// <summary>data holds so many associated bytes, then count of text, then room for the tag.</summary>
        public void Seal(byte[] nonce, int nonceAt, byte[] data, int associated, int count)
        {
            Begin(nonce, nonceAt);
            Crypt(data, associated, count);
            Authenticate(data, associated, count);
            mac.Finish(data, associated + count);
        }

        /// <summary>Undoes Seal. If the tag is wrong it returns false, and leaves data as it is.</summary>
        public bool Open(byte[] nonce, int nonceAt, byte[] data, int associated, int count)
        {
            Begin(nonce, nonceAt);
            Authenticate(data, associated, count);
            mac.Finish(block, 0);
            int difference = 0; // with no early exit, which would tell how much of a forgery is right
            for (int i = 0; i < TagSize; i++) difference |= block[i] ^ data[associated + count + i];
            if (difference == 0) Crypt(data, associated, count);
            return difference == 0;
        }

        void Begin(byte[] nonce, int at)
        {
            input[12] = 0;
            for (int i = 0; i < NonceSize / 4; i++) input[13 + i] = Poly1305.Word(nonce, at + 4 * i);
            NextBlock();
            mac.Begin(block);
        }

        void Authenticate(byte[] data, int associated, int count)
        {
            mac.AddPadded(data, 0, associated);
            mac.AddPadded(data, associated, count);
            System.Array.Clear(block, 0, 16);
            Poly1305.PutWord(block, 0, (uint)associated);
            Poly1305.PutWord(block, 8, (uint)count);
            mac.AddPadded(block, 0, 16);
        }

        void Crypt(byte[] data, int offset, int count)
        {
            for (int i = 0; i < count; i++)
            {
                if ((i & 63) == 0) NextBlock();
                data[offset + i] ^= block[i & 63];
            }
        }

        void NextBlock()
        {
            uint[] x = mixed;
            input.CopyTo(x, 0);
            for (int round = 0; round < 10; round++)
            {
                Quarter(x, 0, 4, 8, 12);
                Quarter(x, 1, 5, 9, 13);
                Quarter(x, 2, 6, 10, 14);
                Quarter(x, 3, 7, 11, 15);
                Quarter(x, 0, 5, 10, 15);
                Quarter(x, 1, 6, 11, 12);
                Quarter(x, 2, 7, 8, 13);
                Quarter(x, 3, 4, 9, 14);
            }
            for (int i = 0; i < 16; i++) Poly1305.PutWord(block, 4 * i, unchecked(x[i] + input[i]));
            input[12]++;
        }

        static void Quarter(uint[] x, int i, int j, int k, int l)
        {
            unchecked
            {
                uint a = x[i], b = x[j], c = x[k], d = x[l];
                a += b; d ^= a; d = d << 16 | d >> 16;
                c += d; b ^= c; b = b << 12 | b >> 20;
                a += b; d ^= a; d = d << 8 | d >> 24;
                c += d; b ^= c; b = b << 7 | b >> 25;
                x[i] = a; x[j] = b; x[k] = c; x[l] = d;
            }
        }
    }
}

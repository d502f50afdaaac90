namespace Muster
{
    /// <summary>Counts messages, and the bytes of their payloads.</summary>
    public struct Traffic
    {
        public long Count, Bytes;

        internal Traffic Plus(int size) => new Traffic { Count = Count + 1, Bytes = Bytes + size };
    }
}

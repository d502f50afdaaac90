namespace Muster
{
    /// <summary>The limits of docs/protocol.md, in bytes.</summary>
    static class Limits
    {
        public const uint Version = 1;
        public const int Header = 4, MaxHello = 4 << 10, MaxClientFrame = 64 << 10, MaxServerFrame = 1 << 20, MaxBacklog = 4 << 20;
        public const int MaxDatagram = 1200, MaxKey = 63;
        public const int MaxChannel = 63, MaxChunk = 8 << 10, MaxUnreliableChunk = 1100;
    }
}

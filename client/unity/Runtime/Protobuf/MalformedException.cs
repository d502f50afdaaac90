using System;

namespace Muster.Protobuf
{
    /// <summary>Bytes are not what they should be. Decoding throws nothing else, whatever it is given.</summary>
    public sealed class MalformedException : Exception
    {
        public MalformedException(string message) : base(message) { }
    }
}

namespace Muster.Protobuf
{
    public sealed partial class Any
    {
        string packedUrl;

        /// <summary>The full name of the message inside. It allocates; Is does not.</summary>
        public string MessageName { get { return TypeUrl == null ? "" : TypeUrl.Substring(TypeUrl.LastIndexOf('/') + 1); } }

        /// <summary>Whether the message inside has this full name, after any prefix.</summary>
        public bool Is(string fullName) { return Names(TypeUrl, fullName); }

        /// <summary>
        /// Holds a copy of message from now on, and returns this. The type URL is a slash and the full name.
        /// Packing the type that was packed last allocates nothing once the buffer has grown.
        /// </summary>
        public Any Pack(IMessage message)
        {
            Writer encoded = Messages.Encode(message);
            if (!Names(packedUrl, message.TypeName)) packedUrl = "/" + message.TypeName;
            TypeUrl = packedUrl;
            Value.Set(encoded.Buffer, 0, encoded.Length);
            return this;
        }

        /// <summary>Decodes into a message, or returns false and leaves it if this holds another type.</summary>
        /// <exception cref="MalformedException">The bytes are no such message.</exception>
        public bool TryUnpack(IMessage into)
        {
            if (!Is(into.TypeName)) return false;
            into.Decode(Value);
            return true;
        }

        static bool Names(string url, string fullName)
        {
            int start = url == null ? -1 : url.Length - fullName.Length;
            return start >= 0 && (start == 0 || url[start - 1] == '/') && string.CompareOrdinal(url, start, fullName, 0, fullName.Length) == 0;
        }
    }
}

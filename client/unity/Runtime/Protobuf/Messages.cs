using System;

namespace Muster.Protobuf
{
    /// <summary>Encodes, decodes and copies whole messages.</summary>
    public static class Messages
    {
        [ThreadStatic] static Writer scratch;

        public static byte[] ToByteArray(this IMessage message) { return Encode(message).ToArray(); }

        /// <summary>Replaces what the message holds, and returns it: <c>new Shot().Decode(bytes)</c>.</summary>
        /// <exception cref="MalformedException">The bytes are no such message.</exception>
        public static T Decode<T>(this T message, byte[] data) where T : class, IMessage
        {
            if (data == null) throw new ArgumentNullException(nameof(data));
            return Decode(message, data, 0, data.Length);
        }

        public static T Decode<T>(this T message, Bytes data) where T : class, IMessage
        {
            return Decode(message, data.Buffer, 0, data.Length);
        }

        public static T Decode<T>(this T message, byte[] data, int offset, int count) where T : class, IMessage
        {
            var r = new Reader(data, offset, count);
            message.Clear();
            message.MergeFrom(ref r);
            return message;
        }

        /// <summary>Makes to equal to from, sharing nothing. It allocates only where decoding would.</summary>
        public static void Copy(IMessage from, IMessage to)
        {
            Writer encoded = Encode(from);
            if (from.TypeName != to.TypeName) throw new ArgumentException("cannot copy " + from.TypeName + " into " + to.TypeName);
            to.Decode(encoded.Buffer, 0, encoded.Length);
        }

        // The result holds until this thread's next call.
        internal static Writer Encode(IMessage message)
        {
            if (message == null) throw new ArgumentNullException(nameof(message));
            Writer w = scratch ?? (scratch = new Writer());
            w.Reset();
            message.WriteTo(w);
            return w;
        }
    }
}

namespace Muster.Protobuf
{
    /// <summary>A protobuf message, as <c>muster gen</c> writes them. None is safe for two threads at once.</summary>
    /// <remarks>
    /// <para>
    /// A message keeps the nested messages, list elements and byte buffers that it has made, and fills them
    /// again after <see cref="Clear"/>. So what was read out of it holds only until it is next decoded or
    /// copied into: use CopyFrom to keep a part. Clearing leaves alone an object that the caller assigned.
    /// </para>
    /// <para>
    /// Decoding into a message that is used again allocates only for a part that it never held, for a list,
    /// map or buffer that is longer than ever, for a map key that comes twice, and for a string that differs
    /// from the last one in its place and is not among the thread's recent short strings.
    /// </para>
    /// <para>Unknown fields are checked and dropped. Unknown values of an enum are kept.</para>
    /// </remarks>
    public interface IMessage
    {
        /// <summary>The full name in the .proto file, such as "muster.v1.Frame".</summary>
        string TypeName { get; }

        /// <summary>Unsets every field.</summary>
        void Clear();

        /// <summary>Unsets one field. An unknown number does nothing.</summary>
        void ClearField(int number);

        /// <summary>Reads to the end of r: values replace, lists grow and nested messages merge.</summary>
        /// <exception cref="MalformedException">The message then holds what came before the fault.</exception>
        void MergeFrom(ref Reader r);

        /// <summary>Appends the fields that are set, by number. A map's entries come in its own order.</summary>
        void WriteTo(Writer w);
    }
}

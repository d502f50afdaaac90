using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    public sealed partial class Session
    {
        /// <summary>The newest state of the room that the player is in, or null.</summary>
        public Room Room { get; private set; }

        /// <summary>Opens a room with this player as its host.</summary>
        /// <param name="listedAs">A title under which ListRooms shows it. With null, only its id leads to it.</param>
        /// <param name="password">Asked of all who were not invited, unless it is empty.</param>
        public Operation<Room> OpenRoom(string mode, string listedAs = null, string password = "") =>
            EnterRoom(new OpenRoom { Mode = mode, Listed = listedAs != null, Title = listedAs, Password = password });

        /// <summary>A player who was invited needs no password.</summary>
        public Operation<Room> JoinRoom(string roomId, string password = "") => EnterRoom(new JoinRoom { RoomId = roomId, Password = password });

        /// <summary>Gives up to 50 listed rooms with a free place, by id.</summary>
        /// <param name="mode">Empty for all.</param>
        /// <param name="after">Empty at first, and then the last id of the page before.</param>
        public async Operation<List<Listing>> ListRooms(string mode = "", string after = "") =>
            (await Call<Rooms>(new ListRooms { Mode = mode, After = after })).Rooms_;

        /// <summary>Sends a player who is online an Invitation to this one's room.</summary>
        public Operation InviteToRoom(string playerId) => Call(new InviteToRoom { PlayerId = playerId });

        /// <summary>Says whether the host may start.</summary>
        public Operation SetReady(bool ready) => Call(new SetReady { Ready = ready });

        /// <summary>Only the host may.</summary>
        public Operation KickFromRoom(string playerId) => Call(new KickFromRoom { PlayerId = playerId });

        /// <summary>Starts the battle once the others are ready. Only the host may; every member gets an assignment.</summary>
        public Operation StartRoom() => Call(new StartRoom());

        /// <summary>Is to a room what LeaveQueue is to the queue.</summary>
        public async Operation LeaveRoom()
        {
            await Call(new LeaveRoom());
            Room = null;
            StopWaiting();
        }

        async Operation<Room> EnterRoom(IMessage request)
        {
            Outcome earlier = outcome;
            Room room = await Call<Room>(request);
            if (StillWaits(earlier, room.RoomId)) Follow(room);
            return room;
        }

        bool Follow(Room room)
        {
            if (Room != null && room.RoomId == Room.RoomId && room.Revision < Room.Revision) return false;
            Room = room;
            return true;
        }
    }
}
